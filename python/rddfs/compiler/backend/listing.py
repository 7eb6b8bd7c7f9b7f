"""Prints native forms, for whoever works on the compiler. See docs/native.md."""

import os
import sys

from rddfs.compiler.backend.analysis import Flag
from rddfs.compiler.flow import Instruction
from rddfs.compiler.operands import MISSING, Constant, Operand, Register, describe

_LONGEST_CONSTANT = 60


def _constant(value: object) -> str:
    text = describe(value) if callable(value) else repr(value)
    return text if len(text) <= _LONGEST_CONSTANT else text[:_LONGEST_CONSTANT] + "..."


def _lines_of(title: str, code: list[Instruction], arguments: list[Register],
              flags: Flag) -> list[str]:
    names: dict[Operand, str] = {MISSING: "missing"}
    places: dict[Instruction | None, int] = {each: place for place, each in enumerate(code)}

    def name(operand: Operand) -> str:
        if isinstance(operand, Constant):
            return _constant(operand.value)
        return names.setdefault(operand, f"r{len(names)}")

    traits = "".join(f", {flag.name}".lower() for flag in Flag if flag in flags)
    lines = [f"{title}({', '.join(map(name, arguments))}){traits}"]
    for place, each in enumerate(code):
        words = [*([name(each.out), "="] if each.out else []), each.name,
                 ", ".join(map(name, each.operands))]
        if each.site and each.site.text:
            words.append(f"`{each.site.text}`".replace("\n", "; "))
        ways = (("then", None if places.get(each.next) == place + 1 else each.next),
                ("else", each.other), ("fails to", each.fail))
        words += (f"{word} {places[target]}" for word, target in ways if target)
        lines.append(f"{place:5}  {' '.join(filter(None, words))}")
    return lines


def show(function: object, code: list[Instruction], arguments: list[Register], flags: Flag) -> None:
    if os.environ.get("RDDFS_PRINT_FORMS"):
        title = describe(function)
        if written := getattr(function, "__code__", None):
            title = f"{os.path.basename(written.co_filename)}:{written.co_firstlineno}: {title}"
        print(*_lines_of(title, code, arguments, flags), sep="\n", file=sys.stderr)
