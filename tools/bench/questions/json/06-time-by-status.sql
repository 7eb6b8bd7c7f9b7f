select http.status, sum(http.ms) from base where http is not null group by 1
