select strftime(day, '%Y-%m'), sum(quantity * round(price * 100)::bigint) from 'sales.csv' group by 1
