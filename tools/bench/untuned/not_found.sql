select split_part(target, '?', 1), count(*) from {ACCESS} where status = 404
group by 1 having count(*) > 5
