-- table orders
{"id":1,"user":{"age":9,"zip":"01234"},"tags":["a","","3.10"],"sizes":[9,10,100],"items":[{"n":2,"p":1.5},{"n":10,"p":2}]}
{"id":2,"user":{"age":100,"zip":"9"},"tags":["3.1","null"],"sizes":[1,null],"items":[{"n":9,"p":null}]}
{"id":3,"user":null,"tags":[],"sizes":null,"items":null}

-- table cells
id,doc
1,"{""n"": 9, ""zip"": ""007"", ""x"": 1, ""ok"": true, ""list"": [""1.50"", ""NA""]}"
2,"{""n"": 100, ""zip"": ""10"", ""x"": 1.50, ""ok"": false, ""list"": []}"
3,"{""n"": null, ""zip"": ""9"", ""x"": 1.0}"

-- Items keep their types.
select i.n from orders, unnest(items) as z(i) order by 1
--
n
2
9
10

select i.n from orders, unnest(items) as z(i) where i.n > i.p
--
n
2
10

select tag, count(*) as n from orders, unnest(tags) as z(tag) group by 1
--
tag,n
"",1
3.1,1
3.10,1
a,1
null,1

select unnest(string_split('1.50|2|NA|1e3', '|')) as piece
--
piece
1.50
2
NA
1e3

select unnest(doc.list) as item from cells
--
item
1.50
NA

-- So do members, after any operator.
select max(user.age) as age, max(sizes[-1]) as size, max(user.zip) as zip from (from orders limit 9)
--
age,size,zip
100,100,9

select sizes[-1] as size from orders where id < 3 group by sizes order by 1
--
size
100
""

-- Where no file states a member's type, its values give it.
select max(doc.n) as n, max(doc.zip) as zip, min(doc.zip) as first, sum(doc.x) as x from cells
--
n,zip,first,x
100,9,007,3.5

select doc.x, count(*) as n from cells group by 1
--
x,n
1.0,2
1.5,1

select id from cells order by doc.n desc
--
id
2
1
3

select max(n) as n from (select doc.n from cells group by doc)
--
n
100

describe select doc.n, doc.zip, doc.x, doc.ok, doc.absent from cells
--
column,type
n,int64
zip,text
x,float64
ok,bool
absent,text

-- The functions on text that also take a list go by its items.
select id, length(sizes) as n, contains(sizes, 1) as one, contains(tags, '3.1') as tag, contains(tags, '') as empty,
  length(sizes::text) as letters
from orders
--
id,n,one,tag,empty,letters
1,3,false,false,true,10
2,2,true,true,false,8
3,,,false,false,

select length(sizes) as n, contains(sizes, 1) as one from (from orders limit 2)
--
n,one
3,false
2,true

select length(sizes) as n from orders where id < 3 group by sizes order by 1
--
n
2
3

select length(words) as n, contains(words, 'g') as g from (select string_split(item, ', ') as words from sales limit 1 offset 3)
--
n,g
2,false

select list_length('[1, [2, 3]]') as n, list_contains('[1, 2.0]', 2) as number, list_contains('["2.0"]', '2') as text,
  list_contains('[null]', '') as missing, list_length('abc') as none
--
n,number,text,missing,none
2,true,false,false,

select length(sizes) as n, doc.n as m from orders join cells using (id) where id < 3 group by sizes, doc order by 2
--
n,m
3,9
2,100
