select split_part(split_part(msg, 'took=', 2), 'ms', 1)::int // 100 * 100, count(*) from {LOG}
group by 1 order by 1
