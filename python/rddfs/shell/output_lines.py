"""The lines of a program's output, which comes in chunks of any size."""

import itertools
from collections.abc import Iterable, Iterator, Sequence


def in_whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same text in pieces of whole lines, each piece without its last line feed."""
    unfinished: list[bytes] = []
    for chunk in chunks:
        whole, newline, rest = chunk.rpartition(b"\n")
        if newline:
            yield b"".join([*unfinished, whole])
            unfinished.clear()
        unfinished.append(rest)
    if any(unfinished):
        yield b"".join(unfinished)


def _text_if_possible(line: bytes) -> str | bytes:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line


def _split_leniently(piece: bytes) -> Sequence[str | bytes]:
    text = _text_if_possible(piece)
    if isinstance(text, str):
        return text.split("\n")
    return list(map(_text_if_possible, piece.split(b"\n")))


def text_or_bytes(chunks: Iterable[bytes]) -> Iterator[str | bytes]:
    """A line that is not UTF-8 stays bytes."""
    return itertools.chain.from_iterable(map(_split_leniently, in_whole_lines(chunks)))
