create table small as from sales where total < 1;
create view sums (s) as select sum(total) from small;
from sums;
create or replace table small as select 5 as total;
from sums
--
s
0.3
s
5

create table t as select 1 as x; create table if not exists t as select 2 as x; from t
--
x
1

create view Dear as from sales where total > 1; drop table shops; show tables
--
name
dear
sales

drop table if exists t; drop view shops; from shops
--
error: the query: line 1, column 47: there is no table "shops"; the tables are "sales"

describe select *, total > 1 as big from sales join shops using (shop)
--
column,type
id,int64
shop,int64
day,date
item,text
total,float64
town,text
big,bool

describe shops
--
column,type
shop,int64
town,text

explain select town, sum(total) from sales, shops where sales.shop = shops.shop and item = 'tea' group by 1
--
plan
"aggregate: town, total"
"  join: shop, shop:2"
    filter: item
      scan sales
    scan shops
