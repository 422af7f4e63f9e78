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
2,1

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
NA,2

-- table spelled
id,day,price,flag
1,12/31/2024,1.50,NA
2,01/15/2024,2,3

-- A cell that is used as text is what it spells, also after a sort or a join.
select left(day, 2) as m, price || '' as p, flag = 'NA' as f from spelled order by day
--
m,p,f
01,2,false
12,1.50,true

select count(*) as n from spelled a join spelled b on a.id = b.id where a.day like '12/%' or b.price::text = '2'
--
n
2

-- table wide
a,b,x
9,10000000000000000000,0.12345678901234567
8,7,0.10000000000000001

select a < b as less, greatest(a, b) as most from wide
--
less,most
true,10000000000000000000
false,8

-- An extreme equals the cell that it came from.
select a from wide where x = (select max(x) from wide)
--
a
9

select a from wide join (select max(x) as most from wide) on x = most
--
a
9

-- table longer
a,x
1,9999999999999999.98
2,9999999999999999.99

select a from longer where x = (select max(x) from longer)
--
a
2

select a from longer join (select min(x) as least from longer) on x = least
--
a
1

select 9007199254740993 // 1 as whole, 7.5 // 2 as half order by 1
--
whole,half
9007199254740993,3.75

select hour(to_timestamp(0) at time zone 'Asia/Tokyo') as h, date_part('month', date '2024-03-01') as m,
  regexp_replace('é', 'x*', '-', 'g') as r, string_split('a,b,c', ',')[-1] as z
--
h,m,r,z
9,3,-é-,c

select regexp_replace('abbc', 'b*', '-', 'g') as e, regexp_replace('ab cb', '(a)?(c)?b', '<\1\2\7>', 'g') as g,
  regexp_replace('aa', '^a', '', 'g') as s, regexp_extract('ab', '(x)?b', 1) || '.' as x
--
e,g,s,x
-a-c-,<a> <c>,a,.

select pi() as p, mod(7, 3) as m, instr('abc', 'c') as i, len('Köln') as n
--
p,m,i,n
3.141592653589793,1,3,4

select date(day + interval 30 hour) as d, last_day(day + 31) as l, dayname(day) as n, monthname(day) as m
from sales where id = 1
--
d,l,n,m
2024-01-02,2024-02-29,Monday,January

-- table ledger
id,amount
12345678901234567890123,12345678901234567890.12
12345678901234567890124,9000000000000000.01
,0.5

-- Computed numbers keep all their digits, in the output and between operators.
select coalesce(id, 0) as id, amount + 1 as more from ledger
--
id,more
12345678901234567890123,12345678901234567891.12
12345678901234567890124,9000000000000001.01
0,1.5

select count(*) as n from (select distinct coalesce(id, 0) from ledger)
--
n
3

select id - 1 as id, amount + 1 as more from ledger order by 1 desc limit 1
--
id,more
12345678901234567890123,9000000000000001.01

select count(*) as n from ledger a join ledger b on a.id + 1 = b.id + 0
--
n
1

select s from (select sum(amount) as s from ledger) join (select 1) on true
--
s
12354678901234567890.63

select floor(amount) as whole from ledger order by 1 desc limit 1
--
whole
12345678901234567890

select amount from ledger where id is not null union all select 0.5
--
amount
12345678901234567890.12
9000000000000000.01
0.5

-- An integer past 64 bits that is filtered out gives the others no point.
select sum(b) as s, max(b + 1) as m from wide where a = 8
--
s,m
7,8

-- A wide decimal keeps its type when no row is left.
describe select more from (select amount + 1 as more from ledger where amount < 0) order by more
--
column,type
more,"decimal(38,2)"

-- table mixed
p
9007199254740993
0.25

select p + 2 as p, sum(p) over () as s from mixed order by 1
--
p,s
2.25,9007199254740993.25
9007199254740995,9007199254740993.25

-- table payments
id,amount
1,9999999999999.99
2,9999999999999.99
3,9999999999999.99
4,9999999999999.99
5,9999999999999.99
6,9999999999999.99
7,9999999999999.99
8,9999999999999.99
9,9999999999999.99

-- A sum keeps the digits that a double would round on its way to another operator.
select total, total - 89999999999999 as rest, twice
from (select sum(amount) as total, 2 * sum(amount) as twice from payments), (select 1)
--
total,rest,twice
89999999999999.91,0.91,179999999999999.82

select (select sum(amount) from payments) - 89999999999999 as rest,
  sum(amount) over () - 89999999999999 as whole, sum(amount) over (order by id) - 89999999999999 as running
from payments order by id desc limit 1
--
rest,whole,running
0.91,0.91,0.91

-- table close
large,small
9007199254740992.1,0.30000000000000004
9007199254740992.2,0.30000000000000005
0.5,0.5

-- Decimals that share a double stay apart.
select large, large + 1 as more from close order by large desc
--
large,more
9007199254740992.2,9007199254740993.2
9007199254740992.1,9007199254740993.1
0.5,1.5

select count(*) as n from close a join close b using (large)
--
n
3

select count(*) as n from (select distinct small from close)
--
n
3

select max(large) as most from close
--
most
9007199254740992.2

-- table long
x
0.30000000000000005
10
9.000000000000001
1.5
1.50
NA

-- One long decimal does not make text of a key.
select x, n from (select x, count(*) as n from long group by x) where x is not null order by x
--
x,n
0.30000000000000005,1
1.5,2
9.000000000000001,1
10,1

-- The zeros that a column's type adds to a value change no result.
select x * 0.001 as v, x / 3 as w from (from long order by x) where x > 9 and x < 10
--
v,w
0.009000000000000001,3.0000000000000004

-- table mixed
padded,spelled,boundless
0.1,9.0071992547409921e15,9007199254740992.1
0.10000000000000001,9.0071992547409922e15,9007199254740992.2
0.5,5e-1,1e-30

-- A double that is written with more digits than it needs is another number than its shortest spelling.
select count(*) as n, (select count(distinct padded) from mixed) as m from (select distinct padded from mixed)
--
n,m
3,3

select padded from mixed order by padded desc
--
padded
0.5
0.10000000000000001
0.1

select count(*) as n from (select distinct spelled from mixed)
--
n
3

select count(*) as n from (select distinct boundless from mixed)
--
error: 17.csv: the column "boundless" has numbers that a double would round, beside others such as 1e-30 or inf that no decimal holds; --types "boundless:float64" rounds them, and --types "boundless:text" keeps their text

select count(*) as n from (select distinct boundless::text from mixed)
--
n
3

select x = 'nan'::double as same, x < 'NaN'::double as less from (values ('nan'::double), (1)) t(x)
--
same,less
true,false
false,true

-- table respelled
id,day,price
1,12/31/2024,1.50
2,01/15/2024,2.00
3,12/31/2024,1.50

-- A group's key keeps its spelling, whatever comes before the group-by and after it.
select day, price, count(*) as n from respelled group by all
--
day,price,n
01/15/2024,2.00,1
12/31/2024,1.50,2

select day, price, rank() over (order by count(*) desc) as r from respelled group by day, price
--
day,price,r
01/15/2024,2.00,2
12/31/2024,1.50,1

select a.day, b.price, count(*) as n from respelled a join respelled b on a.id <= b.id and a.day = b.day group by all
--
day,price,n
01/15/2024,2.00,1
12/31/2024,1.50,3

select a.day, b.price, count(*) as n from respelled a join respelled b using (id) group by all
--
day,price,n
01/15/2024,2.00,1
12/31/2024,1.50,2

with days as (select day, count(*) as n from respelled group by day)
select left(a.day, 2) as month, b.day from days a join days b on a.n < b.n
--
month,day
01,12/31/2024

select price, count(*) as n from (select price, day from respelled group by all order by day limit 5) group by price
--
price,n
1.50,1
2.00,1

-- So does a cell that passes through a set operation, which compares values.
select day, price from respelled where id < 3 union all select day, price from respelled where id = 3
--
day,price
12/31/2024,1.50
01/15/2024,2.00
12/31/2024,1.50

select price from respelled union select id from respelled
--
price
1.50
2.00
1
3

select price from respelled except select 2
--
price
1.50

select price from respelled intersect all select id from respelled
--
price
2.00

select count(*) as n from (select day from respelled union select day from respelled) where day like '12/%'
--
n
1

-- table european
day
31/12/2024
01/02/2024

-- Dates that are written in two ways would be misread in one column.
select day from respelled where id = 2 union all select day from european
--
day
2024-01-15
2024-12-31
2024-02-01

-- table signed
id,change
1,5
2,+7
3,5
4,-2

-- table twice_signed
id,change
1,5
2,+5
3,+7

-- Whole numbers have spellings too.
select b.change, count(*) as n from signed a join signed b using (id) group by all
--
change,n
-2,1
5,2
+7,1

select b.change, count(*) as n from signed a join signed b on a.id >= b.id group by all order by n
--
change,n
-2,1
+7,3
5,6

select change, rank() over (order by count(*) desc) as r from signed group by change
--
change,r
-2,2
5,1
+7,2

select change, count(*) as n from twice_signed group by change
--
change,n
+5,2
+7,1

-- A subquery sees the spelling of the outer query's cells.
select id from respelled a where exists (from respelled b where b.id = 1 and a.price like '%00')
--
id
2

select id, (select count(*) from respelled b where exists (from respelled c where c.id = b.id and a.price || '' = c.price::text)) as n,
  (select max(b.id) || a.day from respelled b where b.id < a.id) as d from respelled a
--
id,n,d
1,2,
2,1,101/15/2024
3,2,212/31/2024

-- table mixed_spellings
id,price
1,1.50
2,1.5
3,3.10
4,4.00

-- A group with two spellings has the lesser, and leaves those of the others alone.
select price, count(*) as n from mixed_spellings group by price
--
price,n
1.5,2
3.10,1
4.00,1

select price, count(*) as n from mixed_spellings group by price having price = '4.00'
--
price,n
4.00,1

-- table gaps
id,n,day,word
1,1,2024-01-01,x
2,2,NA,NA
3,NA,2024-01-02,y

-- A key is missing where its cells are.
select n is null as n, day is null as day, word is null as word, coalesce(n, 'none') as t, coalesce(n, 0) as z
from gaps group by id, gaps.n, gaps.day, gaps.word
--
n,day,word,t,z
false,false,false,1,1
false,true,false,2,2
true,false,false,none,0

select min(id) as id from gaps group by n having n is null
--
id
3

-- table long_and_short
k,v
a,12345678901234567.25
a,1.01
b,0.5
c,3

-- A short extreme does not make doubles of the long ones.
select max(m) as most, min(m) as least from (select max(v) as m from long_and_short group by k)
--
most,least
12345678901234567.25,0.5

-- table far_apart
k,v
a,0.123456789012345678901
b,123456789012345678901234.5

select k, sum(v) as s from far_apart group by k
--
k,s
a,0.123456789012345678901
b,123456789012345678901234.5

select min(s) from (select sum(v) as s from far_apart group by k)
--
error: a column of the result has numbers that a double would round, and no decimal of 38 digits holds them all; round(x, 6) shortens them, and x / 1 makes them doubles

select min(s) as s from (select round(sum(v), 6) as s from far_apart group by k)
--
s
0.123457

select min(s) as s from (select sum(v) / 1 as s from far_apart group by k)
--
s
0.12345678901234568

-- table long_and_tiny
k,v
a,12345678901234567.25
a,1.01
b,1e-50

select s, rank() over (order by s) from (select sum(v) as s from long_and_tiny group by k)
--
error: a column of the result has numbers that a double would round, and no decimal of 38 digits holds them all; round(x, 6) shortens them, and x / 1 makes them doubles

select max(m) from (select max(v) + 1 as m from long_and_tiny group by k)
--
error: a column of the result has numbers that a double would round, and no decimal of 38 digits holds them all; round(x, 6) shortens them, and x / 1 makes them doubles

-- table doubles
k,v
a,0.1234567890123456
a,100.5
b,1e-50
c,1e30

-- Each cell is a double, so the sums are too.
select s, rank() over (order by s) as r from (select sum(v) as s from doubles group by k)
--
s,r
100.62345678901235,2
1e-50,1
1e30,3

-- table nearly_full
k,v
a,9999999999999999999999999999999999999.5
a,9999999999999999999999999999999999999.5
b,12345678901234567.5

select min(s) from (select sum(v) as s from nearly_full group by k)
--
error: a column of the result has numbers that a double would round, and no decimal of 38 digits holds them all; round(x, 6) shortens them, and x / 1 makes them doubles

select sum(v) over (partition by k) from nearly_full
--
error: a column of the result has numbers that a double would round, and no decimal of 38 digits holds them all; round(x, 6) shortens them, and x / 1 makes them doubles

-- table factors
k,v,w,odd
a,0.1234567890123456,0.7654321098765432,12345678901234567.25
a,100.5,0,1e-50
b,12345.5,1000.5,1

-- No double is among these products, but their columns are of doubles. Another column does not count.
select max(s) as s from (select sum(v) * sum(w) as s from factors where odd >= 0 group by k)
--
s
12351672.75

-- table flags
id,ok,also,state
1,True,true,True
2,False,TRUE,true
3,TRUE,true,open
4,NA,false,

-- A bool in quotes is one, however the file spells its own, and wherever the plan tests it.
select count(*) filter (where ok = 'true') as a, count(*) filter (where 'FALSE' <> ok) as b,
count(*) filter (where ok in ('true', 'false')) as c, count(*) filter (where ok = also) as d,
count(*) filter (where state = 'true') as e, count(*) filter (where (id > 1) = 'True') as f from flags
--
a,b,c,d,e,f
2,2,3,2,1,3

select count(*) as n from flags a join flags b using (id) where b.ok = 'True' or a.id = 9
--
n
2

select count(*) as n from flags a join flags b using (id) where a.ok = 'true' or b.state = 'true'
--
n
3

select id from (from flags order by id desc limit 4) where ok = 'true' and ok = also
--
id
3
1

select count(*) as n from flags group by ok having ok = 'true'
--
n
2

-- table german
id,day,at
1,31.01.2024,31.01.2024 10:00
2,01.02.2024,01.02.2024 11:30
3,,
4,31.01.2024,31.01.2024 10:00

-- A cast to text goes by the type and not the spelling, as it does once the rows are a table.
select day, day::text as iso, left(cast("at" as varchar), 13) as hour from german where day::text like '2024-02%'
--
day,iso,hour
01.02.2024,2024-02-01,2024-02-01T11

select left(day::text, 7) as month, count(*) as n from german group by month
--
month,n
2024-01,2
2024-02,1
,1

select day::text as day, "at"::text as time, count(*) as n from german group by german.day, "at"
--
day,time,n
2024-01-31,2024-01-31T10:00:00,2
2024-02-01,2024-02-01T11:30:00,1
,,1

select a.day::text as one, b.day::text as other from german a join spelled b using (id) order by b.day
--
one,other
2024-02-01,2024-01-15
2024-01-31,2024-12-31

select day::text as iso from (select day from german where id = 1 union select day from german where id = 2)
--
iso
2024-01-31
2024-02-01

select id, (select count(*) from spelled b where left(b.day::text, 7) = left(a.day::text, 7)) as n from german a
--
id,n
1,1
2,0
3,0
4,1
