select "user" || ',' || http.status from {SPANS} where http.ms > 1000
