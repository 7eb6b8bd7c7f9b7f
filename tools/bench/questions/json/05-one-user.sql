select message from base where "user" = 'u6297'
