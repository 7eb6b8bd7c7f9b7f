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


def file_passes(is_parquet: bool) -> tuple[object, object]:
    """For exec/render_table.c."""
    require("a dataset named NAME.parquet" if is_parquet else "a dataset named NAME.arrow")
    from rddfs.tables.table_file import TableFile

    file = TableFile(is_parquet)
    return file.survey, file.write
