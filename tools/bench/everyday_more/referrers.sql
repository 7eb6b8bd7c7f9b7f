select replace(lower(split_part(referrer, '/', 3)), '.example', ''), count(*) from {ACCESS} group by 1
