select w[1], count(*) from (select unnest(string_split(lower(l), ' ')) w from {TEXT})
where length(w) > 8 group by 1
