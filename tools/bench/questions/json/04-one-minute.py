from datetime import datetime, timedelta

START = datetime(2026, 3, 1, 3, 30)
minute = sc.rdd("base").filter(lambda span: START <= span["ts"] < START + timedelta(minutes=1))
minute.map(lambda span: (span["user"], span["message"]))
