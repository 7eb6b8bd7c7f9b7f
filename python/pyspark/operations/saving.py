"""saveAsTextFile: a folder of parts under rddfs-submit, and a script's result in a mount."""

from __future__ import annotations

import errno
import importlib
import itertools
import os
from collections.abc import Iterator
from typing import Any

from pyspark import paths, remote
from pyspark.jvm import require_spark
from pyspark.operations.base import Base, T
from rddfs.graph import actions, steps
from rddfs.graph.plan import Step

_BATCH_LINES = 4096

# Hadoop's name for a codec: the module whose open() writes it, and the parts' suffix.
_CODECS = {
    None: ("io", ""),
    "org.apache.hadoop.io.compress.GzipCodec": ("gzip", ".gz"),
    "org.apache.hadoop.io.compress.BZip2Codec": ("bz2", ".bz2"),
}

writes_files = False
saved: list[Step] = []  # where nothing is written


def as_lines(step: Step) -> Step:
    return steps.map(step, lambda record: record if isinstance(record, bytes) else str(record))


def _write_part(folder: str, codec: str | None, index: int, lines: Iterator[Any]) -> list[str]:
    module, suffix = _CODECS[codec]
    name = f"part-{index:05}{suffix}"
    with importlib.import_module(module).open(os.path.join(folder, name), "wb") as part:
        while batch := list(itertools.islice(lines, _BATCH_LINES)):
            encoded = [line.encode() if isinstance(line, str) else line for line in batch]
            part.write(b"\n".join(encoded) + b"\n")
    return [name]


def _write_folder(step: Step, folder: str, codec: str | None) -> None:
    """Parts are moved into place only when all are whole."""
    import shutil  # Slow to import, and needed only under rddfs-submit.

    if os.path.lexists(folder):
        raise FileExistsError(errno.EEXIST, "the output folder already exists", folder)
    unfinished = os.path.join(folder, "_temporary")
    writing = steps.volatile(steps.indexed(
        as_lines(step), lambda index, lines: _write_part(unfinished, codec, index, lines)))
    writing.define()

    os.makedirs(unfinished)
    try:
        for name in actions.collect(writing):
            os.rename(os.path.join(unfinished, name), os.path.join(folder, name))
        os.rmdir(unfinished)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    open(os.path.join(folder, "_SUCCESS"), "wb").close()


class Saving(Base[T]):
    def saveAsTextFile(self, path: paths.Path, compressionCodecClass: str | None = None) -> None:
        if not writes_files:
            if self.step not in saved:
                saved.append(self.step)
            return
        if paths.is_url(path) or compressionCodecClass not in _CODECS:
            require_spark(f"the codec {compressionCodecClass}")
            remote.attribute(self, "RDD.saveAsTextFile")(os.fsdecode(path), compressionCodecClass)
            return
        _write_folder(self.step, os.path.abspath(paths.local(path)), compressionCodecClass)
