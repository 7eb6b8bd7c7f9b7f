"""The zygote, and the process that runs a script."""
