"""Named tuples and Rows, which one step makes and a later one reads."""

import sys
from collections.abc import Sequence
from types import FunctionType
from typing import Any

from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import Constant, Keywords, Operand, Unsupported, describe

_OWN_METHODS = {"_replace", "_asdict", "__repr__", "__getnewargs__"}

# A step is lowered without knowing what its records are. Reading an attribute is worth trying only
# if an earlier step makes something that has it; on any other object it bails out.
fields_seen: set[str] = set()


def is_tuple_class(kind: Any) -> bool:
    """As made by namedtuple() or NamedTuple, with no special methods added."""
    if type(kind) is not type or kind.__bases__ != (tuple,) or "_field_defaults" not in vars(kind):
        return False
    added = {name for name, member in vars(kind).items() if isinstance(member, FunctionType)}
    return not any(name.startswith("__") for name in added - _OWN_METHODS)


def is_row_class(kind: Any) -> bool:
    return kind is getattr(sys.modules.get("pyspark.sql.types"), "Row", ...)


def _build(graph: Graph, fields: Keywords, is_row: bool) -> Operand:
    fields_seen.update(fields)
    return graph.emit("build_named", *fields.values(), Constant(tuple(fields)), Constant(is_row))


def make_tuple(graph: Graph, kind: Any, arguments: Sequence[Operand],
               keywords: Keywords) -> Operand:
    defaults: Keywords = {name: Constant(value) for name, value in kind._field_defaults.items()}
    positional = dict(zip(kind._fields, arguments))
    fields = {**defaults, **positional, **keywords}
    if (len(arguments) > len(positional) or positional.keys() & keywords.keys()
            or fields.keys() != set(kind._fields)):
        raise Unsupported(f"it calls {describe(kind)} with the wrong arguments")
    return _build(graph, {name: fields[name] for name in kind._fields}, False)


def make_row(graph: Graph, kind: Any, arguments: Sequence[Operand], keywords: Keywords) -> Operand:
    if arguments or not keywords or any(hasattr(kind, name) for name in keywords):
        raise Unsupported("it makes a Row without names, or with the name of a method")
    return _build(graph, keywords, True)
