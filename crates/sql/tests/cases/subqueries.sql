select id from sales where total > (select avg(total) from sales)
--
id
2

select id from sales where day = (select max(day) from sales) and item = (select min(item) from sales where id > 4)
--
id
5
6

select town from shops where shop in (select shop from sales)
--
town
Köln
Bonn

-- One missing value leaves every `not in` open.
select count(*) as n from shops where shop not in (select shop from sales)
--
n
0

select town from shops s where not exists (from sales where shop = s.shop)
--
town
Ulm

-- A count of no rows is 0.
select town, (select count(*) from sales where shop = s.shop) as n,
  (select item from sales where shop = s.shop order by id desc limit 1) as latest
from shops s
--
town,n,latest
Köln,1,jam
Bonn,3,jam
Ulm,0,

select item from sales a group by item
having count(*) > (select count(*) from sales b where b.item > a.item)
--
item
jam
tea

select town from shops s
where exists (from sales a where exists (from sales b where b.shop = s.shop and b.id = a.id + 4))
--
town
Bonn

with big as (from sales where total > 1), sales as (select id from big)
select (select count(*) from big) as n, max(id) as last from sales
--
n,last
3,4
