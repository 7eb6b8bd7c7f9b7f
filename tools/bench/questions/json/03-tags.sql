select tag, count(*) from (select unnest(tags) as tag from base) group by 1
