"""Finds the files that SparkContext.addFile() was given."""

import os

from rddfs.base import channel
from rddfs.capture import environment
from rddfs.observe import observed


def new_scratch_folder() -> str:
    import tempfile  # Slow to import, and seldom needed.

    return tempfile.mkdtemp(prefix="files-", dir=channel.setup.scratch)


class SparkFiles:
    _root: str | None = None

    @classmethod
    def get(cls, filename: str) -> str:
        """The file itself and not a copy, so that a dataset follows changes to it."""
        name, separator, rest = filename.partition(os.sep)
        if name in environment.files:
            return environment.files[name] + separator + rest
        return os.path.join(cls.getRootDirectory(), filename)

    @classmethod
    def getRootDirectory(cls) -> str:
        """A folder with a link to each file."""
        with observed.paused():
            if cls._root is None:
                cls._root = new_scratch_folder()
            for name in environment.files.keys() - os.listdir(cls._root):
                os.symlink(environment.files[name], os.path.join(cls._root, name))
        return cls._root
