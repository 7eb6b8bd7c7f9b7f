select year(day) || '-Q' || quarter(day), sum(price * quantity)
from read_csv('sales.csv', types={{'price': 'DECIMAL(9,2)'}}) group by 1
