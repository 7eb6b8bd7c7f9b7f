select (ts - interval 5 hour)::date, count(distinct "user") from {SPANS} group by 1
