select lower(tag), if(status >= 500, 'failed', 'ok'), count(*)
from (select unnest(tags) tag, http.status status
from {SPANS}
where http is not null)
group by all
