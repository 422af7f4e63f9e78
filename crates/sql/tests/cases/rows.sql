from shops
--
shop,town
20,Köln
10,Bonn
40,Ulm

select 1 + 2 as three, 'a' || 'b', null as nothing
--
three,'a' || 'b',nothing
3,ab,

select id, total from sales order by total desc
--
id,total
2,7.25
4,2
1,1.50
6,0.20
3,0.10
5,

select id from sales order by shop desc nulls first, day desc limit 3 offset 1
--
id
5
2
6

-- Ties keep the order of the input.
select id, item from sales order by 2
--
id,item
4,"egg, brown"
2,jam
5,jam
6,jam
1,tea
3,tea

select distinct item from sales
--
item
tea
jam
"egg, brown"

select distinct on (item) item, id from sales order by item, id desc
--
item,id
"egg, brown",4
jam,6
tea,3

select * exclude (day, item) replace (total * 2 as total) from sales limit 2
--
id,shop,total
1,10,3.0
2,20,14.5

select id * 2 as twice, twice + 1 as more from sales where more > 11
--
twice,more
12,13

select S.TOWN, s.* from shops s order by all desc fetch first row only
--
town,shop,town_1
Ulm,40,Ulm

select id from (from sales limit 3) where shop = 10
--
id
1
3

select id, unnest(string_split(item, ', ')) as word from sales where id in (3, 4)
--
id,word
3,tea
4,egg
4,brown

select s.id, w.word from sales s, unnest(string_split(s.item, ', ')) as w(word) where w.word > 'c' and id = 4
--
id,word
4,egg

select sum(x) as s from unnest([1, 2, 4]) as t(x)
--
s
7

-- table codes
code
12
x9
3

-- A test guards the cast beside it, and the one above it.
select code from codes where regexp_matches(code, '^[0-9]+$') and code::int > 5
--
code
12

select n from (select code::int as n from codes where code not like 'x%') where n > 5
--
n
12
