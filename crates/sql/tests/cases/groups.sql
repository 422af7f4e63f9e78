select shop, count(*) as n, sum(total) as s from sales group by all
--
shop,n,s
10,3,1.8
20,1,7.25
30,1,
,1,2.0

select item, sum(total) as total from sales group by item having total > 1.7 order by total desc
--
item,total
jam,7.45
"egg, brown",2.0

select shop from sales group by 1 order by shop nulls first limit 2 offset 1
--
shop
10
20

select day(day) % 2 as odd, count(*) filter (where item = 'jam') as jams from sales group by odd
--
odd,jams
0,0
1,3

select count(*) as n, sum(total) as s, max(item) as last from sales where id > 9
--
n,s,last
0,,

select 'all' as what, count(*) as n from sales group by what
--
what,n
all,6

select 1 as one from sales having count(*) > 5
--
one
1

select item, first(id) as a, last(id) as z, string_agg(id, '+') as ids, arg_max(id, total) as best
from sales group by item
--
item,a,z,ids,best
"egg, brown",4,4,4,4
jam,2,6,2+5+6,2
tea,1,3,1+3,1

select mode(item) as m, sum(distinct shop) as s, string_agg(distinct item, '/' order by item desc) as items,
  first(id order by day desc) filter (where shop = 10) as latest
from sales
--
m,s,items,latest
jam,60,"tea/jam/egg, brown",6

select n, count(*) as shops from (select shop, count(*) as n from sales group by shop) group by n
--
n,shops
1,3
3,1

from (select shop, item, total from sales) pivot (sum(total) for item in ('tea', 'jam' as sweet))
--
shop,tea,sweet
10,1.6,0.2
20,,7.25
30,,
,,

select k::int as n from (select k, count(*) from (values ('1'), ('x'), ('2')) t(k) group by k) where k <> 'x'
--
n
1
2

-- table readings
station,year,month,day,level
a,2024,2,29,
a,2023,2,29,4
b,1969,12,31,
a,2024,1.5,1,5

select station, any_value(level) as level, any_value(level order by year desc) as latest from readings group by all
--
station,level,latest
a,4,5
b,,

select make_date(year, month, day) as date, make_date(2024, 1, 31) + 1 as next from readings
--
date,next
2024-02-29,2024-02-01
,2024-02-01
1969-12-31,2024-02-01
,2024-02-01
