select count(distinct "user") from base where http.status >= 500
