"""What `import rddfs` offers."""

import os
from collections.abc import Iterable, Mapping

from rddfs.base import channel
from rddfs.base.channel import EngineError
from rddfs.capture import classes
from rddfs.interactive import own_pyspark

own_pyspark.load()
with own_pyspark.visible():
    from pyspark import RDD, Row, SparkContext, StorageLevel
    from rddfs.interactive.contexts import Context

__all__ = ["Context", "EngineError", "RDD", "Row", "StorageLevel", "context"]

Path = str | os.PathLike[str]


def _each(given: Path | Iterable[Path]) -> list[str]:
    return list(map(os.fsdecode, [given] if isinstance(given, (str, os.PathLike)) else given))


def context(source: Path = ".", *, ctl: Path | None = None, cache_dir: Path | None = None,
            cache_memory: int | str | None = None, cache_disk: int | str | None = None,
            task_memory: int | str | None = None, workers: int | None = None,
            live: str | Iterable[str] = (), py_files: Path | Iterable[Path] = (),
            native: bool = True, master: str | None = None,
            conf: Mapping[str, object] | None = None) -> Context:
    """A SparkContext on the inputs in `source`, which is a folder or a mountpoint.

    sc.rdd() gives the datasets that the scripts in `ctl` define. That and the other options are
    those of rddfs(1), with the same defaults, so a context shares its results with a mount.
    """
    if channel.socket >= 0 and classes.in_driver:
        raise RuntimeError("a script that rddfs runs has its context already: use sc")
    if channel.socket >= 0:
        # A worker is importing a module for its functions, and will not use the context.
        return SparkContext.getOrCreate()  # type: ignore[return-value]

    single = {"ctl": ctl, "cache-dir": cache_dir, "cache-memory": cache_memory,
              "cache-disk": cache_disk, "task-memory": task_memory, "workers": workers,
              "master": master}
    options = [f"--{name}={os.fsdecode(value) if isinstance(value, os.PathLike) else value}"
               for name, value in single.items() if value is not None]
    options += [f"--live={glob}" for glob in _each(live)]
    options += [f"--py-files={path}" for path in _each(py_files)]
    options += [f"--conf={key}={value}" for key, value in (conf or {}).items()]
    options += [] if native else ["--no-native"]
    return Context.start(["-C", os.fsdecode(source), *options])


def current_context() -> SparkContext:
    """A script's own, or the newest that is open, or else a new one on the working folder."""
    active = SparkContext._active_spark_context
    return active if active is not None else SparkContext()
