"""Computing on Apache Spark, for --master.

Everything here runs beside the real PySpark, and so must not import the package that stands in for
it elsewhere. docs/cluster.md has the whole picture.

    gateway.py          the process that the engine starts: a thread for each of its workers
    application.py      starts, watches and stops the Spark application
    gateway_worker.py   takes a task from the engine, and gives back its output
    jobs.py             turns a task into RDDs, and runs them
    executor.py         on the cluster: gives each Spark task to one of our own workers
    calls.py            makes a script's DataFrame calls
"""
