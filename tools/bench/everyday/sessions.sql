select "user", count_if(gap is null or gap > interval 30 minute)
from (select "user", ts - lag(ts) over (partition by "user" order by ts) gap
from {SPANS})
group by 1
