select shop from shops union select shop from sales
--
shop
20
10
40
""
30

select shop from sales intersect select shop from shops
--
shop
10
20

select item from sales except all values ('jam'), ('tea') order by 1
--
item
"egg, brown"
jam
jam
tea

select 1 as x union all select 2.5 union all select null order by x desc nulls first
--
x
""
2.5
1.0

from (values (1, 'a', date '2024-01-01'), (2, null, null)) as t(n, s)
--
n,s,col2
1,a,2024-01-01
2,,

select count(*) as n from (from shops union all from shops union all from shops)
--
n
9
