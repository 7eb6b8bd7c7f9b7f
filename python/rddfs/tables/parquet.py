"""Decodes a run of row groups, for engine/reader/parquet/parquet_records.c."""

import os
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from rddfs.base import wire
from rddfs.tables import arrow, columns

_CHUNK_BYTES = 1 << 20
_MOST_CHUNK_ROWS = 1 << 14
_NULL = "__HIVE_DEFAULT_PARTITION__"
_TRUNCATED = "times with nanoseconds were cut to microseconds, which is all that Python's hold"

Chunk = tuple[int, columns.Column, str | None]


def _folder_values(encoded: bytes) -> dict[str, object]:
    fields = wire.unpack(encoded)
    values: dict[str, object] = {}
    for key, value, is_integer in zip(fields[::3], fields[1::3], fields[2::3]):
        text = unquote(value.decode(errors="replace"))
        name = unquote(key.decode(errors="replace"))
        values[name] = None if text == _NULL else int(text) if is_integer else text
    return values


def _chunk_rows(metadata: Any, groups: range) -> int:
    described = [metadata.row_group(group) for group in groups]
    size = sum(group.total_byte_size for group in described)
    rows = sum(group.num_rows for group in described)
    return int(max(1, min(rows * _CHUNK_BYTES // max(size, 1), _MOST_CHUNK_ROWS)))


def _chunks(fd: int, groups: range, wanted: list[str],
            folders: dict[str, object]) -> Iterator[Chunk]:
    file = pq.ParquetFile(open(fd, "rb", buffering=0, closefd=False), buffer_size=_CHUNK_BYTES,
                          pre_buffer=False, coerce_int96_timestamp_unit="us")
    stored = file.schema_arrow.names
    known = stored + [name for name in folders if name not in stored]
    for name in wanted:
        if name not in known:
            raise arrow.TableError(f"it has no column {name!r}, only {', '.join(known)}")

    names = wanted or known
    for batch in file.iter_batches(_chunk_rows(file.metadata, groups), list(groups),
                                   [name for name in names if name in stored], use_threads=False):
        fields, truncated = [], False
        for name in names:
            if name in stored:
                array, cut = columns.as_python(batch.column(name))
                truncated |= cut
                fields.append((name, columns.from_array(array)))
            else:
                fields.append((name, columns.constant(folders[name])))
        yield batch.num_rows, columns.struct(fields), _TRUNCATED if truncated else None


def chunk_reader(fd: int, name: bytes, first_group: int, groups: int, wanted: bytes,
                 folders: bytes) -> Callable[[], Chunk | None]:
    chunks = _chunks(fd, range(first_group, first_group + groups),
                     list(map(os.fsdecode, wire.unpack(wanted))), _folder_values(folders))

    def next_chunk() -> Chunk | None:
        try:
            return next(chunks, None) if groups else None
        except (pa.ArrowException, arrow.TableError, OSError, KeyError, OverflowError) as error:
            raise arrow.TableError(f"cannot read {os.fsdecode(name)}: {error}") from None

    return next_chunk
