"""A user's own Python as the driver: rddfs.context() and rddfs-shell."""

import importlib.util
import sys

from rddfs import LIBRARY

if importlib.util.find_spec("cloudpickle") is None:
    sys.path.append(LIBRARY + "fallback")
