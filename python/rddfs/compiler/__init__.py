"""Lowers a user's function to code for the native machine (engine/native).

    source       finds a function's syntax tree
    frames       resolves its names
    expressions  and statements walk the tree, and functions inlines what it calls
    library      knows built-in functions; methods, patterns and templates know their own kinds
    named        knows named tuples, and partitions which mapPartitions are really flat maps
    graph        collects the instructions, passes improves them, and form writes them out

A lowered function is pure, and either gives Python's very answer or bails out. So an exception
needs no code: whatever would raise bails out, and Python then raises or handles it.
"""

from rddfs.compiler import form, partitions
from rddfs.compiler.functions import Lowering
from rddfs.compiler.operands import Unsupported

__all__ = ["Unsupported", "is_per_record", "translate"]


def translate(function: object, arity: int) -> bytes:
    """The native form of calling `function` with so many arguments."""
    try:
        graph = Lowering(arity)
        graph.lower(function)
        return form.write(graph)
    except RecursionError:
        raise Unsupported("it is nested too deeply") from None


def is_per_record(function: object) -> bool:
    """Whether a function of a partition can be lowered, and given one record at a time."""
    try:
        if not partitions.has_one_loop(function):
            return False
        graph = Lowering(1)
        graph.lower(function)
        form.write(graph)
    except (Unsupported, RecursionError):
        return False
    return not graph.reads_unbound and not graph.hides_effects
