"""Turns the paths that Spark programs write into local ones."""

import os
import re

from pyspark.jvm import NeedsSpark
from rddfs.base import channel

Path = str | os.PathLike[str]

_FILE_SCHEME = re.compile(r"(^|,)file:(//(localhost)?(?=/))?")
_URL = re.compile(r"(?:^|,)([A-Za-z][A-Za-z0-9+.-]*://[^,]*)")


def _without_file_scheme(path: Path) -> str:
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise ValueError(f"{text!r} is not a path")
    if _FILE_SCHEME.search(text) and not os.path.lexists(text):
        text = _FILE_SCHEME.sub(r"\1", text)
    return text


def is_url(path: Path) -> bool:
    """Whether it is one that only Spark can read, and --master names a Spark."""
    return bool(channel.setup.master and _URL.search(_without_file_scheme(path)))


def local(path: Path) -> str:
    """Drops `file:`, and refuses other URLs, in one path or in a comma list."""
    text = _without_file_scheme(path)
    url = _URL.search(text)
    if url:
        raise NeedsSpark(f"the URL {url[1]}")
    return text
