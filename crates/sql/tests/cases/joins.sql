-- Rows follow the first table, and then the second.
select id, town from sales join shops using (shop)
--
id,town
1,Bonn
2,Köln
3,Bonn
6,Bonn

select town, id from shops, sales where shops.shop = sales.shop
--
town,id
Köln,2
Bonn,1
Bonn,3
Bonn,6

select id, town from sales left join shops on sales.shop = shops.shop and town <> 'Bonn'
--
id,town
1,
2,Köln
3,
4,
5,
6,

select id from sales left join shops using (shop) where town is null
--
id
4
5

select shop, id, town from sales full join shops using (shop) where id is null or id > 3
--
shop,id,town
,4,
30,5,
10,6,Bonn
40,,Ulm

select * from (select id, shop from sales where id < 3) natural right join shops
--
id,shop,town
1,10,Bonn
2,20,Köln
,40,Ulm

select town from shops semi join sales using (shop)
--
town
Köln
Bonn

select town from shops anti join sales on sales.shop = shops.shop and total > 2
--
town
Bonn
Ulm

select count(*) as n from sales cross join shops
--
n
18

-- A sum stays exact after a join.
select sum(total) as s from sales join shops using (shop) where total < 1
--
s
0.3

select a.id, b.id from sales a join sales b on b.day between a.day + 1 and a.day + 1
--
id,id_1
1,3
2,3
3,4

-- table prices
item,day,price
jam,2023-12-01,3
jam,2024-01-04,4
tea,2024-01-02,5

select id, price from sales asof join prices using (item, day)
--
id,price
2,3
3,5
5,4
6,4

select id, price from sales s asof left join prices p on s.item = p.item and s.day < p.day where id < 4
--
id,price
1,5
2,4
3,

-- Tables that are made have types, so the keys of one thin out the scan of the next. These keys share bits.
create table small as from (values (1, 'a'), (-65535, 'b'), (null, 'c'), (7, 'd')) t(id, name);
create table large as from (values (65537), (1), (null), (-65535), (1), (0), (7), (3), (4), (5)) t(key);
select name, key from large join small on key = id where name <> 'd'
--
name,key
a,1
b,-65535
a,1

create table small as from (values (1, 'a'), (null, 'c'), (7, 'd')) t(id, name);
create table large as from (values (65537), (1), (null), (7)) t(key);
select name, key from (from small where name <> 'd') full join large on key = id
--
name,key
a,1
c,
,65537
,
,7

-- table visits
shop,town,paid,note
1,Bonn,2.5,the longest of these files
2,Ulm,4,
2,Köln,1.25,
,Bonn,8,
7,,16,
3,Aachen,32,
1,Ulm,64,
9007199254740993,Ulm,128,
-5,Ulm,256,

-- table stores
shop,name,size,opened,is_open,place
1,A,1.5,2020-01-31,true,Bonn
2,B,,2021-02-28,false,Ulm
3,,3,,,Jena
9007199254740992,D,4,,,Jena
,E,5,,,Ulm

-- table places
place,land
Bonn,West
Ulm,South
Köln,West
,None

-- The rows of these joins go straight into groups, so the scan of the large table does them.
select name, opened, is_open, count(*) as n, sum(paid * size) as s from visits join stores using (shop) group by all
--
name,opened,is_open,n,s
A,2020-01-31,true,2,99.75
B,2021-02-28,false,2,
,,,1,96.0

select land, sum(paid) as s from visits join places on town = place group by land
--
land,s
South,452.0
West,11.75

select land, count(*) as n from visits left join places on town = place and paid < 5 group by land
--
land,n
South,1
West,2
,6

select sum(paid) as s from visits anti join places on town = place and land = 'West'
--
s
500.0

select sum(paid) as s, max(paid) as m from visits where town = 'Ulm'
--
s,m
452.0,256.0

select sum(paid) as s from visits semi join places on town = place and length(land) > paid
--
s
7.75
