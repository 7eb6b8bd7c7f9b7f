"""Writes chunks of columns as one Parquet or Arrow file, or gives the schema that it would have."""

import io
from typing import Any

import pyarrow as pa

from rddfs import _engine
from rddfs.tables import declared
from rddfs.tables.chunks import Chunk, Parts, Survey

_GROUP_ROWS = 1 << 17
_GROUP_BYTES = 32 << 20


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(self._pieces[-1])

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


class TableFile:
    """Each public method is a pass. It is given every chunk and then None, and gives more bytes."""

    def __init__(self, is_parquet: bool, heading: object, codec: str = "snappy") -> None:
        self._is_parquet = is_parquet
        self._codec = codec
        self._survey = Survey(declared.types_in(heading))
        self._rows = 0
        self._sink = _Sink()
        self._group: list[Any] = []
        self._writer: Any = None

    def survey(self, parts: Parts | None) -> None:
        if parts is not None:
            self._survey.add(parts)

    def describe(self, parts: Parts | None) -> bytes:
        """Surveys, and ends with a heading that declares what was found."""
        self.survey(parts)
        return b"" if parts else _engine.encode([declared.of_schema(self._survey.schema())])

    def write(self, parts: Parts | None) -> bytes:
        if not self._writer:
            self._open()
        if parts is not None:
            chunk = Chunk(parts, self._rows)
            self._rows += chunk.rows
            self._group.append(chunk.batch(self._schema))

        group = pa.Table.from_batches(self._group, self._schema)
        if group.num_rows and (parts is None or group.num_rows >= _GROUP_ROWS
                               or group.get_total_buffer_size() >= _GROUP_BYTES):
            self._writer.write_table(group)
            self._group = []
        if parts is None:
            self._writer.close()
        return self._sink.take()

    def _open(self) -> None:
        self._schema = self._survey.schema()
        if self._is_parquet:
            import pyarrow.parquet as pq

            self._writer = pq.ParquetWriter(self._sink, self._schema, compression=self._codec)
        else:
            self._writer = pa.ipc.new_file(self._sink, self._schema)
