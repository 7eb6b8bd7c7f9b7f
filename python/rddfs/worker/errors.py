"""Exceptions in a user's words: what went wrong and on which of their lines, without our frames."""

import linecache
import os
from types import TracebackType

from rddfs.observe import observed
from rddfs.worker import error_hints

ENGINE_SCRIPT = "<rddfs>"  # the path of the script behind an input's dataset

_MOST_FRAMES = 4
_MOST_MESSAGE = 1200
_MOST_LINE = 200


def remember_source(path: str, text: str) -> None:
    """Makes `text` the source of `path`, whatever the file holds by now."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
    linecache.cache[path] = (len(text), None, [line + "\n" for line in lines], path)


def describe(exception: BaseException) -> str:
    """A few lines without a final newline: the exception, then its places, innermost first."""
    with observed.paused():
        lines = [_headline(exception)]
        if next_step := error_hints.about(exception):
            lines.append("  " + next_step)
        if isinstance(exception, SyntaxError) and exception.filename and exception.lineno:
            lines.append(_place(exception.filename, exception.lineno, exception.text))
        lines += [_place(*frame) for frame in _user_frames(exception.__traceback__)]
        if exception.__cause__:
            lines.append("  caused by " + _headline(exception.__cause__))
    return "\n".join(lines).replace("\0", r"\x00").encode(errors="backslashreplace").decode()


def _shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "..."


def _headline(exception: BaseException) -> str:
    kind = type(exception)
    try:
        message = str(exception.msg if isinstance(exception, SyntaxError) else exception)
    except Exception:
        message = "(its message cannot be printed)"

    if kind.__module__.startswith("rddfs.") and message:
        return message  # ours are whole sentences
    name = f"{kind.__module__}.error" if kind.__name__ == "error" else kind.__name__
    return f"{name}: {_shorten(message, _MOST_MESSAGE)}" if message else name


def _user_frames(traceback: TracebackType | None) -> list[tuple[str, int]]:
    frames = []
    while traceback:
        path = traceback.tb_frame.f_code.co_filename
        if not observed.is_installed(path) and not path.startswith(("<frozen ", ENGINE_SCRIPT)):
            frames.append((path, traceback.tb_lineno))
        traceback = traceback.tb_next

    # A long chain keeps its outermost frame, which is the one in the script.
    frames = list(dict.fromkeys(reversed(frames)))
    del frames[_MOST_FRAMES - 1:-1]
    return frames


def _place(path: str, line: int, text: str | None = None) -> str:
    code = _shorten((text or linecache.getline(path, line)).strip(), _MOST_LINE)
    return f"  at {os.path.basename(path)}:{line}" + (f": {code}" if code else "")
