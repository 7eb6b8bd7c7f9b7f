"""Each numbered enum in Python agrees with the one in C that its docstring names."""

import ast
import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NUMBERED = {"IntEnum", "IntFlag"}


def python_enums():
    for path in sorted(ROOT.glob("python/rddfs/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ClassDef) and any(
                    ast.unparse(base).rpartition(".")[2] in NUMBERED for base in node.bases):
                yield pytest.param(node, id=f"{path.stem}.{node.name}")


@pytest.fixture(scope="module")
def c_text():
    text = "".join(path.read_text() for path in sorted(ROOT.glob("engine/**/*.[ch]")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def c_members(body):
    members, number = {}, -1
    for member in filter(str.strip, body.split(",")):
        name, _, expression = map(str.strip, member.partition("="))
        number = members[name] = eval(expression, {}, members) if expression else number + 1
    return members


@pytest.mark.parametrize("node", python_enums())
def test_both_languages_use_the_same_numbers(node, c_text):
    named = re.match(r"enum (\w+)", ast.get_docstring(node) or "")
    assert named, "its docstring must start with `enum NAME`"
    (body,) = re.findall(rf"\benum {named[1]} {{(.*?)}}", c_text, flags=re.DOTALL)

    scope = {}
    exec("import enum\nfrom enum import *\n" + ast.unparse(node), scope)
    ours = {name: member.value for name, member in scope[node.name].__members__.items()}

    theirs = c_members(body)
    prefix = re.match(r"(\w*_)?", os.path.commonprefix(list(theirs)))[0]
    theirs = {name.removeprefix(prefix): number for name, number in theirs.items()}

    # C may end with the number of members.
    last = list(theirs)[-1]
    if last not in ours and re.fullmatch(r"\w*S|COUNT", last) and theirs[last] == len(ours):
        del theirs[last]
    assert ours == theirs
