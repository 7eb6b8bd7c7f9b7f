select week(placed), sum(price * try_cast(quantity as int))
from {ORDERS}
group by 1
