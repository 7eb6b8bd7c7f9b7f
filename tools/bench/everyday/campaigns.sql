select split_part(target, '/', 2), url_decode(regexp_extract(target, '[?&]utm_source=([^&]+)', 1)) s, count(*)
from {ACCESS}
where s <> ''
group by all
