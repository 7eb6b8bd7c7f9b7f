"""What a code object does, apart from where it was written and what its variables are called."""

import dis
import functools
from collections.abc import Iterator
from types import CodeType

from rddfs import _engine

_GLOBAL_OPERATIONS = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL"}
_VARIABLE_OPCODES = {dis.opmap[name] for name in (*_GLOBAL_OPERATIONS, "LOAD_NAME")}
_NESTED = next(flag for flag, name in dis.COMPILER_FLAG_NAMES.items() if name == "NESTED")
_STORE_ATTRIBUTE = dis.opmap["STORE_ATTR"]
_UNPACKING_CALL = dis.opmap["CALL_FUNCTION_EX"]


def walk(code: CodeType) -> Iterator[CodeType]:
    """`code` and all the code nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from walk(constant)


def is_generated(code: CodeType) -> bool:
    """Whether @dataclass wrote it."""
    return code.co_qualname.startswith(
        ("__create_fn__.", "_dataclass_getstate", "_dataclass_setstate", "_frozen_get_del_attr."))


def names_in(code: CodeType) -> set[str]:
    """A frozen dataclass calls __setattr__ only where another would have a plain assignment."""
    return set(code.co_names) - ({"__setattr__"} if is_generated(code) else set())


def sets_attributes(code: CodeType) -> bool:
    return any("__setattr__" in names_in(each) or _STORE_ATTRIBUTE in each.co_code[::2]
               for each in walk(code))


def in_steady_order(members: list[str]) -> list[str]:
    """A loop can tell equal sets apart. But None and NaN hash by their addresses, which vary."""
    return sorted(members) if any("None" in one or "nan" in one for one in members) else members


class Summary:
    """A code object with all that is nested in it.

    In `shape`, a global variable is its position in `global_names`, so that whoever knows the
    variable's value can use that instead of its name.
    """

    def __init__(self, code: CodeType) -> None:
        self.global_names: list[str] = []
        self.parameters: list[str] = []
        self.local_names: list[str] = []
        self.names: set[str] = set()  # every attribute, global and import that it mentions
        self.strings: set[str] = set()
        self.set_orders: list[list[str]] = []  # of its constants, which `shape` has sorted
        self.unpacks_arguments = False
        self.shape = self._describe(code)

    def digest_with_names(self) -> bytes:
        """For code whose callers we cannot see, and which may be called by keyword."""
        return _engine.digest(ascii((self.shape, self.global_names, self.parameters)).encode())

    def _describe(self, code: CodeType) -> str:
        self.parameters += code.co_varnames[:code.co_argcount + code.co_kwonlyargcount]
        self.local_names += (code.co_name, *code.co_varnames, *code.co_cellvars, *code.co_freevars)
        self.names |= names_in(code)
        self.unpacks_arguments |= _UNPACKING_CALL in code.co_code[::2]
        layout = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount,
                  code.co_flags & ~_NESTED, code.co_code, code.co_exceptiontable)
        return f"<{layout} {self._names(code)} {self._constant(code.co_consts)}>"

    def _names(self, code: CodeType) -> list[str | int]:
        if _VARIABLE_OPCODES.isdisjoint(code.co_code[::2]):
            return list(code.co_names)  # Disassembling is slow.
        uses = [step for step in dis.get_instructions(code) if step.opcode in dis.hasname]
        variables = {step.argval for step in uses
                     if step.opname in _GLOBAL_OPERATIONS or step.opname == "LOAD_NAME"}
        spelled = {step.argval for step in uses if step.opname not in _GLOBAL_OPERATIONS}
        names: list[str | int] = []
        for name in code.co_names:
            if name in variables:
                if name not in self.global_names:
                    self.global_names.append(name)
                names.append(self.global_names.index(name))
            if name in spelled:
                names.append(name)
        return names

    def _constant(self, value: object) -> str:
        if isinstance(value, CodeType):
            return self._describe(value)
        if isinstance(value, tuple):
            return f"({','.join(map(self._constant, value))})"
        if isinstance(value, frozenset):
            self.set_orders.append(in_steady_order(list(map(self._constant, value))))
            return f"{{{','.join(sorted(self.set_orders[-1]))}}}"
        if isinstance(value, str):
            self.strings.add(value)
        # Python refuses to write a huge integer in decimal.
        return hex(value) if type(value) is int else ascii(value)


summarize = functools.lru_cache(maxsize=1024)(Summary)
