select part, level, count(*) from {LOG} group by all
