select md5(array_to_string(list_sort(string_split(lower(message), ' ')), ' ')), count(*) n
from {SPANS}
group by 1
having n > 1
