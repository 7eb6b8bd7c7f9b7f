from read_json('spans.jsonl*', format='newline_delimited', ignore_errors=true, columns={'ts': 'TIMESTAMP', 'user': 'VARCHAR',
    'tags': 'VARCHAR[]', 'http': 'STRUCT(status INT, ms INT)', 'message': 'VARCHAR'}) where ts is not null
