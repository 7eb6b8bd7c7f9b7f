select "user", count(*), sum(http.ms) // count(*), max(http.ms) from {SPANS}
where http is not null group by 1
