select part, regexp_replace(msg, 'client=[\d.]+',
    'client=' || md5(regexp_extract(msg, 'client=([\d.]+)', 1))[:8])
from {LOG} where level in ('Error', 'Warn')
