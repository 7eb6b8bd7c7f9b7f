"""The variables of one inlined call or comprehension."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator

from rddfs.compiler import outside
from rddfs.compiler.flow import Label, Variable
from rddfs.compiler.graph import Graph, NeedsObject
from rddfs.compiler.operands import MISSING, Constant, Operand, Register, Unsupported, Virtual

_NAMING = (ast.FunctionDef, ast.ClassDef, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)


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


def assignments(nodes: Iterable[ast.AST]) -> Counter[str]:
    """How many places bind each name."""
    names: Counter[str] = Counter()
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names[node.id] += 1
        elif isinstance(node, ast.alias):
            names[node.asname or node.name.partition(".")[0]] += 1
        elif isinstance(node, _NAMING) and node.name:
            names[node.name] += 1
        elif isinstance(node, ast.MatchMapping) and node.rest:
            names[node.rest] += 1
    return names


def bound_names(roots: Iterable[ast.AST]) -> list[str]:
    return sorted(assignments(own_nodes(roots)))


class Frame:
    """`enclosing` is the frame that it is written in, or else the function object."""

    def __init__(self, graph: Graph, enclosing: "Frame | Constant") -> None:
        self.graph = graph
        self.enclosing = enclosing
        self.function: Constant = enclosing.function if isinstance(enclosing, Frame) else enclosing
        self.variables: dict[str, Variable] = {}

    def declare(self, counts: Counter[str]) -> None:
        graph = self.graph
        for name in sorted(counts):
            key = f"{self.function.value.__qualname__} {name}"
            variable = self.variables[name] = Variable(key, name, graph.depth, graph.add("jump"))
            variable.steady = counts[name] == 1

    def find(self, name: str) -> Variable | None:
        if name in self.variables:
            return self.variables[name]
        return self.enclosing.find(name) if isinstance(self.enclosing, Frame) else None

    def read(self, name: str) -> Operand:
        graph, variable = self.graph, self.find(name)
        if variable is None:
            return outside.variable(graph, self.function, name)
        if variable not in graph.known:
            self._check_bound(variable)
        value = graph.known.get(variable, variable.register)
        variable.register_was_read |= value is variable.register
        return graph.copy(value) if variable.volatile else value

    def _check_bound(self, variable: Variable) -> None:
        graph = self.graph
        if variable.ever_virtual and graph.reachable:
            raise NeedsObject(variable.key)
        graph.reads_unbound = True
        clearing = variable.clearing
        clearing.name, clearing.out, clearing.operands = "move", variable.register, [MISSING]

        unbound, bound = Label(), Label()
        graph.require(unbound, "bound", variable.register)
        graph.jump(bound)
        graph.place(unbound)
        graph.call_out(f"if 0: {variable.name} = 0\nraise {variable.name}", [])
        graph.end("finish")  # not reached
        graph.place(bound)
        graph.know(variable, variable.register)

    def write(self, name: str, value: Operand) -> None:
        graph, variable = self.graph, self.find(name)
        if variable is None:
            outside.assign(graph, self.function, name, value)
            return

        variable.steady &= graph.depth <= variable.depth
        if isinstance(value, Virtual) and variable.key not in graph.real_variables:
            # An earlier part of a loop has counted on the register.
            if variable.volatile or (variable.register_was_read and graph.depth > variable.depth):
                raise NeedsObject(variable.key)
            variable.ever_virtual = True
            value.variable = variable.key
            graph.know(variable, value)
            return

        if isinstance(value, Virtual):
            value.variable = variable.key
        graph.move(variable.register, value)
        variable.register.is_record |= isinstance(value, Register) and value.is_record
        if not variable.steady:
            outside.add_candidates(graph, value)
        keeps = isinstance(value, Constant) and not variable.volatile
        graph.know(variable, value if keeps else variable.register)

    def captured(self, node: ast.AST) -> dict[str, Operand]:
        """The values of the variables that a nested function uses, for CPython to make it with."""
        inner = assignments(ast.walk(node)).keys() | {
            each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
        values = {}
        for name in sorted({each.id for each in ast.walk(node) if isinstance(each, ast.Name)}):
            variable = self.find(name)
            if variable is None:
                if name in self.function.value.__code__.co_freevars:
                    values[name] = self.read(name)
                    if not isinstance(values[name], Constant) and not self.graph.is_prompt:
                        raise Unsupported(f"{name} changes while a function depends on it")
            elif name in inner and variable not in self.graph.known:
                continue  # It has a variable of its own by that name.
            elif variable in self.graph.known and (variable.steady or self.graph.is_prompt):
                values[name] = self.read(name)
            else:
                raise Unsupported(f"{name} changes while a function depends on it")
        return values
