select "user", message from base where ts >= '2026-03-01 03:30' and ts < '2026-03-01 03:31'
