"""A matplotlib figure as the bytes of NAME.png, NAME.svg or NAME.pdf."""

import io
import os
import sys
from typing import Any

# For each format, what matplotlib would otherwise take from the clock.
_METADATA: dict[str, dict[str, None]] = {
    "png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def format_of(path: str) -> str | None:
    ending = os.path.splitext(path.removesuffix(".py"))[1][1:].lower()
    return ending if ending in _METADATA else None


def prepare(path: str) -> None:
    """Before the script runs, so that it opens no window."""
    if format_of(path):
        os.environ["MPLBACKEND"] = "agg"


def figure_of(value: Any) -> Any:
    """Of a figure, of anything that is drawn on one, or of a list or an array of those; or None."""
    figures = sys.modules.get("matplotlib.figure")
    if not figures:
        return None
    if isinstance(value, sys.modules["numpy"].ndarray) and value.dtype == object:
        value = list(value.flat)
    if isinstance(value, (list, tuple)):
        return figure_of(value[0]) if value else None
    if type(value).__module__.partition(".")[0] == "pyspark":  # which may refuse any attribute
        return None

    figure = getattr(value, "figure", None)
    return figure.figure if isinstance(figure, figures.FigureBase) else None  # that of a subfigure


def is_picture(printed: bytes) -> bool:
    return printed.startswith((b"\x89PNG", b"%PDF", b"<"))


def current_figure() -> Any:
    """pyplot's, for a script that ends with plt.show() or the like; or None."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    return pyplot.gcf() if pyplot and pyplot.get_fignums() else None


def draw(figure: Any, format: str) -> bytes:
    matplotlib = sys.modules["matplotlib"]
    picture = io.BytesIO()
    salt = matplotlib.rcParams["svg.hashsalt"] or "rddfs"  # without one, ids are random
    with matplotlib.rc_context({"svg.hashsalt": salt}):
        figure.savefig(picture, format=format, metadata=_METADATA[format])
    return picture.getvalue()
