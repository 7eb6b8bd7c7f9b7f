"""Decodes the columns that are not simple, for engine/reader/parquet/arrow_column.c."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from rddfs.tables import arrow, columns

_BUFFER_BYTES = 1 << 20
_INTERVAL = pa.binary(12)


def _with_intervals(cell: Any) -> Any:
    """pyarrow gives the three numbers of a Parquet INTERVAL as they are stored."""
    if isinstance(cell, bytes) and len(cell) == _INTERVAL.byte_width:
        months, days, milliseconds = (int.from_bytes(cell[at:at + 4], "little") for at in (0, 4, 8))
        return columns.interval(months, days, 1000 * milliseconds)
    if isinstance(cell, dict):
        return {key: _with_intervals(item) for key, item in cell.items()}
    return list(map(_with_intervals, cell)) if isinstance(cell, list) else cell


class _Cursor:
    """One column of one row group, read from its start on."""

    def __init__(self, file: Any, name: str, group: int, rows: int) -> None:
        self.group = group
        self._batches: Iterator[Any] = (
            batch.column(name)
            for batch in file.iter_batches(rows, [group], [name], use_threads=False))
        self._row = 0
        self._array: Any = ()  # the cells from that row on

    def take(self, first: int, count: int) -> Any:
        pieces = []
        while count:
            while self._row + len(self._array) <= first:
                self._row += len(self._array)
                self._array = next(self._batches, None)
                if self._array is None:
                    raise arrow.TableError("it has fewer rows than the footer says")
            pieces.append(self._array.slice(first - self._row, count))
            first, count = first + len(pieces[-1]), count - len(pieces[-1])
        return pa.concat_arrays(pieces) if pieces[1:] else pieces[0]


class _File:
    def __init__(self, fd: int) -> None:
        self._file = pq.ParquetFile(
            open(fd, "rb", buffering=0, closefd=False), buffer_size=_BUFFER_BYTES, pre_buffer=False,
            coerce_int96_timestamp_unit="us", page_checksum_verification=True)
        self._intervals = [leaf.path for leaf in self._file.schema
                           if leaf.converted_type == "INTERVAL"]
        self._cursors: dict[str, _Cursor] = {}

    def read(self, name: str, group: int, first: int, count: int) -> tuple[columns.Column, bool]:
        if name not in self._cursors or self._cursors[name].group != group:
            self._cursors[name] = _Cursor(self._file, name, group, count)
        array, has_lost_digits = columns.as_python(self._cursors[name].take(first, count))
        if any(path == name or path.startswith(name + ".") for path in self._intervals):
            return columns.of_values(_with_intervals(columns.values_of(array))), has_lost_digits
        return columns.from_array(array), has_lost_digits


def column_reader(fd: int) -> Callable[[bytes, int, int, int], tuple[columns.Column, bool]]:
    """Its errors name only their cause."""
    files: list[_File] = []

    def read(name: bytes, group: int, first: int, count: int) -> tuple[columns.Column, bool]:
        try:
            files[:] = files or [_File(fd)]
            return files[0].read(name.decode(errors="replace"), group, first, count)
        except OverflowError:
            raise arrow.TableError("a date is infinite or outside the years 1 to 9999, which "
                                   "Python's cannot be") from None
        except (pa.ArrowException, OSError, KeyError, ValueError) as error:
            raise arrow.TableError(str(error)) from None

    return read
