"""An executor's scratch file, which holds all the blobs that one Spark task reads and writes."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

CHUNK_BYTES = 4 << 20


class Extent(NamedTuple):
    offset: int
    size: int


def read_pieces(descriptor: int, extent: Extent) -> Iterator[bytes]:
    end = extent.offset + extent.size
    for offset in range(extent.offset, end, CHUNK_BYTES):
        yield os.pread(descriptor, min(CHUNK_BYTES, end - offset), offset)


class ScratchFile:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._end = 0

    def reserve(self, size: int) -> Extent:
        self._end += size
        return Extent(self._end - size, size)

    def write(self, offset: int, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[os.pwrite(self.descriptor, rest, offset + len(data) - len(rest)):]

    def append(self, pieces: Iterable[bytes]) -> Extent:
        start = self._end
        for piece in pieces:
            self.write(self.reserve(len(piece)).offset, piece)
        return Extent(start, self._end - start)

    def read(self, extent: Extent) -> Iterator[bytes]:
        return read_pieces(self.descriptor, extent)
