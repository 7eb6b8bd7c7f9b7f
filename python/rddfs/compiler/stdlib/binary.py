"""bytes, and their ways to and from text: encodings, hexadecimal and base 64."""

import codecs
import enum

from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import FALSE, NONE, ONE, Constant, Operand, Unsupported, constant_of
from rddfs.compiler.stdlib.shorthand import Handler, unary

_LIMITS = {"utf-8": 0, "ascii": 0x80, "iso8859-1": 0x100}  # of the codes that are single bytes
_UTF8 = Constant("utf-8")
_STRICT = Constant("strict")
_BIG = Constant("big")
_ALL = Constant(-1)

# The methods that bytes borrow from str: their primitives, how many arguments they need, and the
# defaults of the others.
_BORROWED: dict[str, tuple[str, int, tuple[Operand, ...]]] = {
    **{name: (name, 0, ()) for name in "lower upper isalpha isalnum isdigit isspace".split()},
    **{name: (name, 0, (NONE,)) for name in ("strip", "lstrip", "rstrip")},
    **{name: (name, 0, (NONE, _ALL)) for name in ("split", "rsplit")},
    **{name: (name, 1, ()) for name in """startswith endswith removeprefix removesuffix partition
        rpartition join""".split()},
    **{name: (name, 1, (NONE, NONE)) for name in ("find", "rfind")},
    **{name: (f"{name}_within", 1, (NONE, NONE)) for name in ("index", "count")},
    "splitlines": ("splitlines", 0, (FALSE,)),
    "replace": ("replace", 2, (_ALL,)),
}


class _Errors(enum.IntEnum):
    """enum errors"""

    STRICT = 0
    IGNORE = 1
    REPLACE = 2


_ERRORS = {each.name.lower(): each for each in _Errors}


def _conversion(name: str) -> Handler:
    def convert(graph: Graph, text: Operand, /, encoding: Operand = _UTF8,
                errors: Operand = _STRICT) -> Operand:
        try:
            limit = _LIMITS[codecs.lookup(constant_of(encoding, str, "an encoding")).name]
        except (LookupError, ValueError):
            raise Unsupported("its encoding is not UTF-8, ASCII or Latin-1") from None
        handling = constant_of(errors, str, "the handling of errors")
        number = _ERRORS.get(handling, _Errors.STRICT)  # any error then fails
        return graph.emit(name, text, Constant(limit), Constant(number.value))

    return convert


_encode = _conversion("encode_as")
_decode = _conversion("decode_as")


def _bytes(graph: Graph, /, source: Operand = Constant(b""), encoding: Operand | None = None,
           errors: Operand | None = None) -> Operand:
    if encoding is None and errors is not None:
        raise Unsupported("it calls bytes() with errors but no encoding")
    if encoding is None:
        return graph.emit("bytes", graph.consume(source))
    encoded: Operand = _encode(graph, source, encoding, errors or _STRICT)
    return encoded


def _borrow(primitive: str, required: int, defaults: tuple[Operand, ...]) -> Handler:
    """By way of Latin-1, which costs nothing for ASCII."""
    def method(graph: Graph, receiver: Operand, /, *arguments: Operand) -> Operand:
        if not 0 <= len(arguments) - required <= len(defaults) or any(
                isinstance(each, Constant) and type(each.value) is str
                for each in (receiver, *arguments)):
            raise Unsupported(f"it calls {primitive}() as bytes cannot")
        # Unless it is told what to look for, a method goes by its type's idea of a space or letter.
        told = required or (primitive != "splitlines" and arguments and isinstance(
            arguments[0], Constant) and type(arguments[0].value) is bytes)
        text = graph.emit("bytes_as_text" if told else "bytes_as_plain_text", receiver)
        if primitive == "join":
            arguments = (graph.emit("list", graph.consume(arguments[0])),)
        operands = [text, *(graph.emit("bytes_as_text", each) for each in arguments),
                    *defaults[len(arguments) - required:]]
        if primitive == "startswith":
            return graph.test(primitive, *operands)
        return graph.emit("text_as_bytes", graph.emit(primitive, *operands))

    return method


def _is_little(byteorder: Operand) -> Operand:
    order = constant_of(byteorder, str, "a byte order")
    if order not in ("little", "big"):
        raise Unsupported(f"it names the byte order {order!r}")
    return Constant(order == "little")


def _from_bytes(graph: Graph, /, bytes: Operand, byteorder: Operand = _BIG, *,
                signed: Operand = FALSE) -> Operand:
    return graph.emit("from_bytes", bytes, _is_little(byteorder), signed)


def _to_bytes(graph: Graph, integer: Operand, /, length: Operand = ONE, byteorder: Operand = _BIG,
              *, signed: Operand = FALSE) -> Operand:
    return graph.emit("to_bytes", integer, length, _is_little(byteorder), signed)


def _hexlify(graph: Graph, data: Operand, /) -> Operand:
    return graph.emit("text_as_bytes", graph.emit("to_hex", data))


FUNCTIONS: dict[str, Handler] = {
    "builtins:bytes": _bytes,
    "builtins:bytes.fromhex": unary("fromhex"),
    "builtins:int.from_bytes": _from_bytes,
    **{f"binascii:{name}": _hexlify for name in ("hexlify", "b2a_hex")},
    **{f"binascii:{name}": unary("unhexlify") for name in ("unhexlify", "a2b_hex")},
    **{f"base64:{alphabet}{name}": unary(name)
       for name in ("b64encode", "b64decode") for alphabet in ("", "standard_")},
    **{f"base64:{name}": unary(name) for name in ("urlsafe_b64encode", "urlsafe_b64decode")},
}
METHODS: dict[str, Handler] = {
    **{name: _borrow(*how) for name, how in _BORROWED.items()},
    "encode": _encode,
    "decode": _decode,
    "hex": unary("to_hex"),
    "to_bytes": _to_bytes,
}
ATTRIBUTES: dict[str, Handler] = {}
