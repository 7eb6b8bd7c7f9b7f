select case when contains(lower(agent), 'bot') then 'Robot'
    when contains(lower(agent), 'firefox') then 'Firefox'
    when contains(lower(agent), 'safari') then 'Safari'
    when contains(lower(agent), 'curl') then 'Tool' else 'Other' end, status // 100, count(*)
from {ACCESS} group by all
