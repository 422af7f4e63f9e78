select id,
  totl from sales
--
error: the query: line 2, column 3: there is no column "totl"; the columns are "id", "shop", "day", "item", "total"

select shop from sales, shops
--
error: the query: line 1, column 8: several columns are called "shop"; name the table, as in sales.shop

select summ(total) from sales
--
error: the query: line 1, column 8: there is no function or aggregate summ(); the nearest is sum()

select item, total from sales group by item
--
error: the query: line 1, column 1: "total" is not in `group by`, so it needs an aggregate such as first(total)

select id from sales where sum(total) > 1
--
error: the query: line 1, column 1: `where` cannot have an aggregate; `having` tests those

select id from sales where rank() over (order by id) = 1
--
error: the query: line 1, column 1: `where` cannot have a window; `qualify` tests those

select id from sales order by 'total'
--
error: the query: line 1, column 31: 'total' is the same text in every row; a column's name goes in double quotes

select id from sales where (
--
error: the query: line 1, column 29: expected an expression, found the end

select 'open from sales
--
error: the query: line 1, column 8: unterminated string literal

delete from sales
--
error: the query: line 1, column 1: `delete` is not supported; a statement starts with select, from, with, values, create, drop, copy, show, describe or explain

from sales using sample 10%
--
error: the query: line 1, column 12: `using sample` is not supported

from sales tablesample 10%
--
error: the query: line 1, column 12: `tablesample` is not supported

from sales limit 10%
--
error: the query: line 1, column 12: a limit in percent is not supported

select count(*) over (order by item rows between 1 preceding and current row exclude current row) from sales
--
error: the query: line 1, column 74: `exclude` in a window's frame is not supported

with recursive t as (select 1) from t
--
error: `with recursive` is not supported

select (select id from sales)
--
error: the query: a subquery that stands for one value gives more than one row

select (select id from sales where shop = s.shop) from shops s
--
error: the query: a subquery that stands for one value gives more than one row

from sales join shops on item = shops.shop
--
error: "item" (text) cannot be compared with "shop" (an integer of 64 bits); cast one of them, as in x::text

select id from sales union select town from shops
--
error: column 1 is int64 in one query and text in another; cast one of them, as in x::text

select item from sales group by rollup (item)
--
error: the query: line 1, column 1: `ROLLUP (item)` is not supported

create view v as select 1; create or replace view v as from v; from v
--
error: the query: line 1, column 61: queries and views lie more than 128 deep, or a view reads itself

select item + 1 from sales order by id
--
error: the query: in the column "item", "tea" is not a number, but the column is used as one; --null TEXT makes it a missing value, and --skip-bad leaves out such rows

create table held as from sales;
select id.part from held
--
error: "id" is int64, which has no members

select lpad(item, 2000000, '.') from sales
--
error: lpad() pads to a width of at most 1048576

select rpad(item, 1000 * 2000, '.') from sales
--
error: rpad() pads to a width of at most 1048576

-- table terms
name,last_day,width
a,2024-01-31,3
b,9999-12-31,2000000

select name from terms where last_day + interval 1 day > date '2025-01-01'
--
error: 3.csv: line 3, column 2 ("last_day"): "9999-12-31" gives a time outside the years 1 to 9999

select last_day + 1 from terms
--
error: 3.csv: line 3, column 2 ("last_day"): "9999-12-31" gives a time outside the years 1 to 9999

select max(last_day) + interval 1 month from terms
--
error: the result has a time outside the years 1 to 9999

select date '9999-12-31' + interval 1 day
--
error: a constant is a time outside the years 1 to 9999

select to_timestamp(253402300800)
--
error: a constant is a time outside the years 1 to 9999

select lpad(name, width, '.') from terms
--
error: 3.csv: line 3, column 3 ("width"): "2000000" gives a width of more than 1048576

select case when last_day < date '9999-01-01' then last_day + interval 1 day end as next,
       last_day::timestamp at time zone 'Europe/Berlin' as start from terms
--
next,start
2024-02-01T00:00:00,2024-01-30T23:00:00Z
,9999-12-30T23:00:00Z

select (last_day::timestamp + interval 13 hour) at time zone 'Europe/Berlin' as noon from terms
--
noon
2024-01-31T12:00:00Z
9999-12-31T12:00:00Z

-- table spaced
unit price,n
1,2

select unit price from spaced
--
error: the query: line 1, column 8: there is no column "unit"; the columns are "unit price", "n"; a name with spaces needs double quotes: "unit price"

-- table far
day
2024-01-01
+10000-01-01

select year(day) from far
--
error: 5.csv: line 3, column 1 ("day"): "+10000-01-01" is a time outside the years 1 to 9999
