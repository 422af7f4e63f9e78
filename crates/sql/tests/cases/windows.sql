select id, rank() over w as r, dense_rank() over w as d, row_number() over w as n, ntile(4) over w as q
from sales window w as (order by day)
--
id,r,d,n,q
1,1,1,1,1
2,1,1,2,1
3,3,2,3,2
4,4,3,4,2
5,5,4,5,3
6,5,4,6,4

select id, sum(total) over (partition by shop order by id) as so_far, lag(id, 1, 0) over () as before from sales
--
id,so_far,before
1,1.5,0
2,7.25,1
3,1.6,2
4,2.0,3
5,,4
6,1.8,5

select id, count(*) over (order by day range between interval '2 days' preceding and current row) as n,
  median(id) over (order by id rows between 3 preceding and 1 preceding) as m
from sales
--
id,n,m
1,2,
2,2,1.0
3,3,1.5
4,4,2.0
5,3,3.0
6,3,4.0

select item, id from sales qualify row_number() over (partition by item order by total desc) = 1
--
item,id
tea,1
jam,2
"egg, brown",4

select item, count(*) as n, sum(count(*)) over () as everything, string_agg(item, '|') over () as items
from sales where id <> 4 group by item
--
item,n,everything,items
jam,3,5,jam|tea
tea,2,5,jam|tea

select id, var(total) over (order by id rows 2 preceding) as v, std(id) over (order by id) as s,
  count(distinct shop) over (order by id) as so_far,
  count(distinct item) over (order by id rows between 1 following and 2 following) as next
from sales
--
id,v,s,so_far,next
1,,,1,2
2,16.53125,0.7071067811865476,2,2
3,14.3575,1.0,2,2
4,13.715833333333334,1.2909944487358056,2,1
5,1.805,1.5811388300841898,3,1
6,1.62,1.8708286933869707,3,0

select id, std(if(id = 2, 'inf'::double, id)) over (order by id rows 1 preceding) as s from sales where id < 5
--
id,s
1,
2,NaN
3,NaN
4,0.7071067811865476
