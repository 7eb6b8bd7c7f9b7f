"""Turns text in any of Python's encodings into UTF-8, for the engine's readers."""

import codecs
from collections.abc import Callable

# What does not decode becomes one byte that is invalid in UTF-8. The reader then treats it as it
# does invalid UTF-8 anywhere, and knows its line.
_HANDLER = "rddfs.mark"


def _mark(error: UnicodeError) -> tuple[str | bytes, int]:
    if isinstance(error, UnicodeDecodeError):
        return "\udcff", error.end
    if isinstance(error, UnicodeEncodeError):
        return b"\xff" * (error.end - error.start), error.end
    raise error


codecs.register_error(_HANDLER, _mark)


def converter(encoding: str) -> Callable[[bytes, bool], bytes]:
    """A function of one file's next bytes, and of whether they are its last."""
    decoder = codecs.getincrementaldecoder(encoding)(_HANDLER)
    return lambda data, last: decoder.decode(data, last).encode("utf-8", _HANDLER)
