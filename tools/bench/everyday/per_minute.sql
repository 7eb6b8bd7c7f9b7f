select strftime(strptime(time, '%d/%b/%Y:%H:%M:%S %z')::timestamp, '%Y-%m-%d %H:%M'), count(*), count_if(status >= 500)
from {ACCESS}
group by 1
