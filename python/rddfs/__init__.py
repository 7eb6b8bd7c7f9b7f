"""The Python half of the engine. docs/architecture.md gives its packages in their order."""

import os

# The folder that holds this package and pyspark, with a final slash.
LIBRARY = os.path.dirname(os.path.dirname(__file__)) + os.sep

# The descriptor on which a zygote or the gateway finds the engine.
ENGINE_SOCKET = 3
