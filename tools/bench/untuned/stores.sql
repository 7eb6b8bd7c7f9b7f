select store, count(distinct day) from 'sales.csv' group by 1
