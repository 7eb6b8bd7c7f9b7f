select p[1] || '.' || p[2] || '.' || p[3] || '.0/24', sum(bytes)
from (select string_split(ip, '.') p, bytes
from {ACCESS})
where not (p[1] = '10' and p[2]::int < 16 or p[1] = '172' and p[2]::int between 16 and 31)
group by 1
