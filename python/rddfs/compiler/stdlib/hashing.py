"""hashlib, hmac and zlib's checksums."""

import enum
import sys
from collections.abc import Callable
from typing import Any

from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import ONE, ZERO, Constant, Operand, Unsupported, constant_of
from rddfs.compiler.stdlib.shorthand import Handler, library_name
from rddfs.worker import digests


class _Hash(enum.IntEnum):
    """enum hash"""

    MD5 = 0
    SHA1 = 1
    SHA224 = 2
    SHA256 = 3
    SHA384 = 4
    SHA512 = 5
    SHA3_224 = 6
    SHA3_256 = 7
    SHA3_384 = 8
    SHA3_512 = 9


_HASHES = {each.name.lower(): each.value for each in _Hash}


def _is(value: object, module: str, name: str) -> bool:
    known = getattr(sys.modules.get(module), name, None)
    return value is known and library_name(value).removeprefix("__hash_") == name


def chained(new: object, method: str) -> Callable[..., Any] | None:
    """The function that stands for `new(...).method()`, and is given `new` first."""
    makers = [("hmac", "new"), *(("hashlib", name) for name in ("new", *_HASHES))]
    if method in ("digest", "hexdigest") and any(_is(new, *maker) for maker in makers):
        return digests.digest if method == "digest" else digests.hexdigest
    return None


def _number(algorithm: Operand) -> Operand:
    """Of a hash's name or constructor."""
    given = constant_of(algorithm, object, "a hash")
    for name, number in _HASHES.items():
        if given == name if type(given) is str else _is(given, "hashlib", name):
            return Constant(number)
    raise Unsupported("it uses a hash that only Python has")


def _keyed(graph: Graph, /, key: Operand, msg: Operand, digest: Operand) -> Operand:
    return graph.emit("keyed_digest", _number(digest), msg, key)


def _digest(graph: Graph, new: Operand, /, *arguments: Operand, **keywords: Operand) -> Operand:
    maker = constant_of(new, object, "a hash")
    if _is(maker, "hmac", "new"):
        if "digestmod" in keywords:
            arguments += (keywords.pop("digestmod"),)
        if len(arguments) == 3 and not keywords:
            return _keyed(graph, *arguments)
    else:
        constant_of(keywords.pop("usedforsecurity", Constant(True)), bool, "usedforsecurity")
        if not _is(maker, "hashlib", "new"):
            arguments = new, *arguments
        if len(arguments) == 2 and not keywords:
            if arguments[0] is not new:
                constant_of(arguments[0], str, "the name of a hash")
            return graph.emit("digest", _number(arguments[0]), arguments[1])
    raise Unsupported("it makes a hash with other arguments")


def _checksum(name: str, start: Operand) -> Handler:
    return lambda graph, data, value=start, /: graph.emit(name, data, value)


FUNCTIONS: dict[str, Handler] = {
    "rddfs.worker.digests:digest": _digest,
    "rddfs.worker.digests:hexdigest": lambda graph, /, *arguments, **keywords: graph.emit(
        "to_hex", _digest(graph, *arguments, **keywords)),
    "hmac:digest": _keyed,
    "zlib:crc32": _checksum("crc32", ZERO),
    "zlib:adler32": _checksum("adler32", ONE),
    "binascii:crc32": _checksum("crc32", ZERO),
}
METHODS: dict[str, Handler] = {}
ATTRIBUTES: dict[str, Handler] = {}
