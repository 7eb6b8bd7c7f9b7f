select count(*) from base where http.ms > 5000
