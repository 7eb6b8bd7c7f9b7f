select upper(level), hour(ts::timestamp), count(*) from {LOG}
where level in ('Warn', 'Error') group by all
