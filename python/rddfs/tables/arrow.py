"""pyarrow, which only Parquet, Arrow and tables need."""

import importlib.util
import shlex
import sys

from rddfs import _engine


class TableError(Exception):
    pass


def require(purpose: str, *packages: str) -> None:
    """pyarrow, unless others are named. Imports none, as that takes a tenth of a second."""
    if missing := [name for name in packages or ["pyarrow"] if not importlib.util.find_spec(name)]:
        them = "them" if missing[1:] else "it"
        raise TableError(
            f"{purpose} needs {' and '.join(missing)}. Install {them} with: "
            f"{shlex.quote(sys.executable)} -m pip install {' '.join(missing)}\n"
            f"  (or name a virtual environment that has {them} with --python)")


def file_passes(kind: bytes, heading: bytes) -> tuple[object, ...]:
    """For exec/render_table.c."""
    require({b"parquet": "a dataset named NAME.parquet", b"arrow": "a dataset named NAME.arrow"}
            .get(kind, "a table's file"))
    from rddfs.tables.table_file import TableFile

    file = TableFile(kind == b"parquet", _engine.decode(heading)[0][0] if heading else None)
    return (file.describe,) if kind == b"schema" else (file.survey, file.write)
