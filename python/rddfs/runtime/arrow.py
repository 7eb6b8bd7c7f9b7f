"""pyarrow, which only Parquet, Arrow and tables need."""

import importlib.util
import shlex
import sys


class TableError(Exception):
    pass


def require(purpose: str) -> None:
    """Does not import it, which takes a tenth of a second."""
    if not importlib.util.find_spec("pyarrow"):
        raise TableError(
            f"{purpose} needs pyarrow. Install it with: {shlex.quote(sys.executable)} -m pip "
            "install pyarrow\n  (or name a virtual environment that has it with --python)")
