select coalesce(country, 'none'), case when try_cast(quantity as int) is null then 'unknown'
    when try_cast(quantity as int) >= 10 then 'bulk' else 'retail' end, count(*)
from {ORDERS} left join read_csv('customers.csv', header=false, names=['customer', 'country'])
using (customer) group by all
