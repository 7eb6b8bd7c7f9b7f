select dayname(placed), sum(try_cast(quantity as int)) from {ORDERS} group by 1
