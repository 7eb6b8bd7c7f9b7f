select hour(ts), max(http.ms) from base where http is not null group by 1
