"""The variables of one inlined call or comprehension."""

import ast
from collections.abc import Iterable, Iterator
from types import FunctionType

from rddfs.compiler import outside
from rddfs.compiler.graph import Graph, Variable
from rddfs.compiler.operands import Constant, Operand, Unsupported

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """All nodes but the insides of nested functions and the targets of comprehensions."""
    pending = list(roots)
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.comprehension):
            pending += node.iter, *node.ifs
        elif not isinstance(node, (ast.Lambda, ast.FunctionDef)):
            pending += ast.iter_child_nodes(node)


def bound_names(roots: Iterable[ast.AST]) -> list[str]:
    names = set()
    for node in own_nodes(roots):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.ExceptHandler)) and node.name:
            names.add(node.name)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            raise Unsupported(f"it may assign to {node.names[0]}, which is outside itself")
    return sorted(names)


class Frame:
    """`enclosing` is the frame that it is written in, or else the function object."""

    def __init__(self, graph: Graph, enclosing: "Frame | FunctionType") -> None:
        self.graph = graph
        self.enclosing = enclosing
        self.variables: dict[str, Variable] = {}

    def declare(self, names: Iterable[str], volatile: Iterable[str] = ()) -> None:
        for name in names:
            self.variables[name] = self.graph.declare(name, name in volatile)

    def find(self, name: str) -> Variable | FunctionType:
        if name in self.variables:
            return self.variables[name]
        return self.enclosing.find(name) if isinstance(self.enclosing, Frame) else self.enclosing

    def read(self, name: str) -> Operand:
        found = self.find(name)
        if isinstance(found, Variable):
            return self.graph.read(found)
        return Constant(outside.variable(found, name))

    def write(self, name: str, value: Operand) -> None:
        found = self.find(name)
        if not isinstance(found, Variable):
            raise Unsupported(f"it assigns to {name}, which is outside itself")
        self.graph.assign(found, value)
