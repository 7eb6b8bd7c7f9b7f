"""Runs programs on a real PySpark, all in one JVM: on_spark.py OUTPUT_FOLDER COMMAND..."""

import contextlib
import os
import pathlib
import runpy
import shlex
import sys

from pyspark import SparkConf, SparkContext

SETTINGS = [("spark.master", "local[2]"), ("spark.ui.enabled", "false"),
            ("spark.driver.bindAddress", "127.0.0.1"), ("spark.driver.host", "127.0.0.1"),
            ("spark.ui.showConsoleProgress", "false"), ("spark.log.level", "OFF"),
            ("spark.driver.extraJavaOptions", os.environ["QUICK_JVM"])]

folder, *commands = sys.argv[1:]
for command in commands:
    sys.argv = shlex.split(command)
    program = pathlib.Path(sys.argv[0])
    sys.path[0] = str(program.parent)
    context = SparkContext.getOrCreate(SparkConf().setAll(SETTINGS))
    with open(f"{folder}/{program.stem}.txt", "w") as output, contextlib.redirect_stdout(output):
        runpy.run_path(str(program), {"sc": context}, "__main__")
