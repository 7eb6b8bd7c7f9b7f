"""Writes finished code as engine/native/vm/program.h describes, with its call-outs beside it."""

from typing import Any

from rddfs.base import wire
from rddfs.compiler import constants
from rddfs.compiler.backend import reducers
from rddfs.compiler.backend.analysis import Flag
from rddfs.compiler.flow import Instruction
from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import MISSING, Constant, Operand, Register
from rddfs.compiler.sites import Site
from rddfs.worker import callouts

Fields = list[int | bytes | str]


class _Writer:
    def __init__(self) -> None:
        self.numbers: dict[object, int] = {MISSING: 0}
        self.values: Fields = []
        self.external_registers: list[int] = []
        self.in_registers: list[Constant] = []
        self.externals: list[Any] = []  # those with registers come first
        self.sites: list[tuple[Site, int]] = []  # with how many operands each has

    def register(self, operand: Operand | None) -> int:
        key = self._key(operand) if isinstance(operand, Constant) else operand or MISSING
        if key not in self.numbers:
            number = self.numbers[key] = len(self.numbers)
            if isinstance(operand, Constant):
                if encoded := constants.encode(operand.value):
                    self.values += number, *encoded
                else:
                    self.external_registers.append(number)
                    self.in_registers.append(operand)
                    self.external(operand)
        return self.numbers[key]

    @staticmethod
    def _key(constant: Constant) -> object:
        """Two ways to what is one object here may lead to two in a worker."""
        reference = constant.reference
        return (id(reference.root), reference.path) if reference else id(constant.value)

    def external(self, constant: Constant) -> int:
        self.externals.append(constant.reference or constant.value)
        return len(self.externals) - 1

    def site(self, instruction: Instruction) -> int:
        if instruction.site is None:
            return 0
        self.sites.append((instruction.site, len(instruction.operands)))
        return len(self.sites)

    def finish_sites(self) -> list[callouts.Site]:
        return [callouts.Site(site.text, count, tuple(map(self.external, site.externals)),
                              self.external(site.scope) if site.scope else None, site.places,
                              site.reason, site.frames)
                for site, count in self.sites]


def write(graph: Graph, code: list[Instruction], arguments: list[Register],
          flags: Flag) -> tuple[bytes, callouts.Callouts]:
    shape = reducers.shape_of(code[0], arguments)
    writer = _Writer()
    for argument in arguments:
        writer.register(argument)

    places: dict[Instruction | None, int] = {each: place for place, each in enumerate(code)}
    fields: Fields = []
    for each in code:
        fields += (each.name, writer.register(each.out), places.get(each.next, 0),
                   places.get(each.other, 0), places.get(each.fail, -1) + 1, writer.site(each),
                   len(each.operands), *map(writer.register, each.operands))

    form = wire.pack((
        flags, len(writer.numbers), len(shape.operations), *shape.operations, *shape.sources,
        shape.is_tuple, len(writer.values) // 3, *writer.values,
        len(writer.external_registers), *writer.external_registers,
        len(writer.sites), *(field for site, _ in writer.sites
                             for field in (site.access, site.is_fallback, site.caught)),
        len(code), *fields))
    settled = tuple(graph.is_settled(each.value) for each in writer.in_registers)
    sites = writer.finish_sites()
    for module in graph.imports:
        writer.external(module)
    return form, callouts.Callouts(writer.externals, settled, sites, list(graph.guards.values()))
