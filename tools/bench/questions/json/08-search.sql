select count(*) from base where contains(lower(message), 'dmsk nqv')
