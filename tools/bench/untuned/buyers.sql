select count(distinct customer) from 'sales.csv' where quantity >= 10
