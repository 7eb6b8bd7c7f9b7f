select method || ' ' || regexp_replace(split_part(target, '?', 1), '/[0-9]+$', '/:id'), count(*), quantile_disc(ms, 0.5), max(ms)
from {ACCESS}
group by 1
