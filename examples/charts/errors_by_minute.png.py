# A picture is a dataset too. This one needs matplotlib.
from datetime import timedelta

import matplotlib.pyplot as plt
from matplotlib.dates import DateFormatter

errors = sc.logFile("app.log").filter(lambda entry: entry["level"] == "Error")
counts = errors.map(lambda entry: entry["time"].replace(second=0, microsecond=0)).countByValue()

figure, axes = plt.subplots(figsize=(8, 3), layout="constrained")
axes.bar(list(counts), list(counts.values()), width=timedelta(seconds=50), align="edge")
axes.set_title("Errors in app.log, by minute", loc="left")
axes.xaxis.set_major_formatter(DateFormatter("%H:%M"))
axes.yaxis.get_major_locator().set_params(integer=True)
axes.spines[["top", "right"]].set_visible(False)
figure
