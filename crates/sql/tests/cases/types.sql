-- table zips
zip,place,note
01069,Dresden,
1069,Elsewhere,

-- table people
name,zip
Ann,01069
Bo,04109

-- Codes join as the texts that they are.
select name, place from people join zips using (zip)
--
name,place
Ann,Dresden

-- A column without values does not make text of another.
select coalesce(note, 1) + 1 as n, coalesce(date '2024-01-01', note) + 1 as d from (from zips order by place limit 1)
--
n,d
2,2024-01-02

-- table amounts
x,y
1.50,9007199254740993
1.5,9007199254740992
2,9007199254740993

select count(*) as n from amounts a join amounts b using (x)
--
n
5

select count(*) as n from amounts a join amounts b using (y)
--
n
5

select count(*) as n from (select distinct x from amounts)
--
n
2

select x, count(*) as n from amounts group by x
--
x,n
1.5,2
2.0,1

select count(distinct x) as n from amounts
--
n
2

select x from amounts where y = (select min(y) from amounts)
--
x
1.5

-- table bare
Bonn,north
Ulm,south

-- A numbered name tells that a file has no header.
select c2 from bare order by c1 desc
--
c2
south
north

-- A table of that name does not.
select count(*) c2 from people c1
--
c2
2

-- table nothing
a,b

select name, b, count(a) as n, sum(a) as s from people left join nothing on name = a group by all
--
name,b,n,s
Ann,,0,
Bo,,0,

-- table months
month
1
NA
""
1

-- Both spellings of a missing number are one group.
select month, count(*) as n from months group by month
--
month,n
1,2
,2
