select "user".plan || '/' || type, sum(ms) // count(*) from read_ndjson('events.jsonl')
where ms > 100 group by 1
