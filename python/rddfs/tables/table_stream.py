"""Chunks of columns behind Arrow's stream interface.

Any record may change the schema, which a stream has to give first. A reader may also ask for the
stream several times, and read it on threads of its own. So the chunks wait in a scratch file.
"""

import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from rddfs.base import channel
from rddfs.tables.chunks import Chunk, Parts, Survey


class TableStream:
    def __init__(self, chunks: Iterable[Parts], types: dict[str, Any] | None = None) -> None:
        self._survey = Survey(types or {})
        self._file = tempfile.TemporaryFile(dir=channel.setup.scratch or None)
        self._sizes = []
        for parts in chunks:
            self._survey.add(parts)
            self._sizes.append(self._file.write(pickle.dumps(parts, pickle.HIGHEST_PROTOCOL)))
        self._file.flush()

    def __del__(self) -> None:
        self._file.close()

    @property
    def is_empty(self) -> bool:
        return not self._sizes

    def add_column(self, name: str) -> bool:
        """One of nulls. False if there is one already."""
        return self._survey.add_column(name)

    def _batches(self, schema: Any) -> Iterator[Any]:
        offset = rows = 0
        for size in self._sizes:
            chunk = Chunk(pickle.loads(os.pread(self._file.fileno(), size, offset)), rows)
            offset += size
            rows += chunk.rows
            yield chunk.batch(schema)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        schema = self._survey.schema()
        batches = pa.RecordBatchReader.from_batches(schema, self._batches(schema))
        return batches.__arrow_c_stream__(requested_schema)
