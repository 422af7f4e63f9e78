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

create table held as from sales;
create view counts as select item, count(*) as n, item as again from held group by item;
with t as (select item, count(*) as n from held group by item)
select item, again, (with t as (select max(id) as n from held) select a.n + b.n from t a, t b) as twice
from counts where n = (select max(n) from counts) and item in (select item from t where n > 1)
--
item,again,twice
jam,jam,12

create table held as from sales;
explain with t as (select item, count(*) as n from held group by item), once as (select max(id) as m from held)
select item from t, once where n = (select max(n) from t)
--
plan
join
  filter
    shared
      aggregate: item
        scan held
  aggregate: id:2
    scan held
constant
  aggregate
    shared
      aggregate: item:4
        scan held

select town from shops shop where not exists (from sales where sales.shop = shop.shop)
--
town
Ulm

create table held as from sales;
with t as (select shop, count(*) as n, max(item::int) as unused from held group by shop)
select a.n, (select count(*) from t) as groups from t a join t b using (shop)
--
n,groups
3,4
1,4
1,4

create table held as from sales;
with t as (select item, count(*) as n from held group by item)
select count(*) as n from (from t union from t), t b where exists (from t)
--
n
9

-- `exists` stops at a row's first partner, though `not in` tests its partners.
create table held as from sales;
explain select id from held a
where exists (from held b where b.shop = a.shop and b.id not in (select shop from held))
--
plan
filter
  exists: shop
    scan held
"    semi join: shop:2, shop:3"
      outer values
      filter
        in: id:2
          scan held
          scan held
