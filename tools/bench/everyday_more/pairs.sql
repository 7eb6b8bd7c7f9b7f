select p, count(*) from (
select unnest(list_transform(range(1, len(w)), lambda i: w[i] || ' ' || w[i + 1])) p
from (select list_filter(string_split(lower(note), ' '),
    lambda x: x not in ('', 'ykvm', 'dmsk', 'cc', 'iy')) w from read_ndjson('events.jsonl')))
group by 1 having count(*) >= 50
