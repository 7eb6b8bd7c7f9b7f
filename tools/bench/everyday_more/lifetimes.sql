select customer, max(placed)::date - min(placed)::date, count(*) from {ORDERS}
group by 1 having count(*) > 1
