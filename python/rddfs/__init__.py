"""The Python half of the engine: its runtime, its compiler, and the gateway to Spark."""

import os

# The folder that holds this package and pyspark, with a final slash.
LIBRARY = os.path.dirname(os.path.dirname(__file__)) + os.sep
