select price, "order", store from 'sales.csv' order by 1 desc, 2 desc limit 20
