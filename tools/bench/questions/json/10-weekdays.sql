select isodow(ts), coalesce(len(tags), 0), count(*) from base group by 1, 2
