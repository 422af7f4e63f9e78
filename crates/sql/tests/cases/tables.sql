-- table sales
id,shop,day,item,total
1,10,2024-01-01,tea,1.50
2,20,2024-01-01,jam,7.25
3,10,2024-01-02,tea,0.10
4,,2024-01-03,"egg, brown",2
5,30,2024-01-05,jam,
6,10,2024-01-05,jam,0.20

-- table shops
shop,town
20,Köln
10,Bonn
40,Ulm
