"""sc.logFile: the formats of logs, in plain Python that the native machine runs."""
