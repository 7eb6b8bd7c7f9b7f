"""Reads globals, closures and attributes, where a worker is sure to see the same value."""

import ast
import functools
import inspect
import sys
from collections.abc import Mapping
from types import FunctionType, MethodType, ModuleType
from typing import Any

from rddfs import LIBRARY
from rddfs.compiler import source
from rddfs.compiler.operands import Unsupported, describe

_STEADY_MODULES = {"math", "re", "string"}
_CHANGING_METHODS = {"add", "append", "clear", "discard", "extend", "insert", "pop", "popitem",
                     "remove", "reverse", "setdefault", "sort", "update"}
_PICKLING_HOOKS = ("__getattribute__", "__reduce__", "__reduce_ex__", "__getstate__",
                   "__setstate__")
_ABSENT = object()


def _changed_name(node: ast.AST) -> str | None:
    """The variable whose object this node alters, as in `name[key] = ...` or `name.add`."""
    if isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(node.value, ast.Name):
        if not isinstance(node.ctx, ast.Load) or getattr(node, "attr", "") in _CHANGING_METHODS:
            return node.value.id
    return None


@functools.cache
def _read_module(path: str) -> tuple[set[str], dict[str, ast.expr]]:
    """The globals that its functions may change, and the last value that it gives to each."""
    try:
        tree = ast.parse("".join(source.lines_of(path)))
    except (SyntaxError, ValueError):
        raise Unsupported(f"{path} has changed since it was imported") from None
    changed: set[str] = set()
    for function in ast.walk(tree):
        if isinstance(function, ast.Global):
            changed.update(function.names)
        elif isinstance(function, (ast.FunctionDef, ast.Lambda)):
            changed.update(filter(None, map(_changed_name, ast.walk(function))))
    values = {target.id: statement.value for statement in tree.body
              if isinstance(statement, ast.Assign)
              for target in statement.targets if isinstance(target, ast.Name)}
    return changed, values


def is_standard(namespace: Mapping[str, Any]) -> bool:
    """Whether these are the globals of a module of the standard library."""
    return str(namespace.get("__name__")).partition(".")[0] in sys.stdlib_module_names


def _is_steady(namespace: Mapping[str, Any], name: str) -> bool:
    """A worker imports a module afresh, and so does not see what the driver did to it."""
    module, path = namespace.get("__name__"), namespace.get("__file__") or ""
    value = namespace[name]
    if module == "__main__" or path.startswith(LIBRARY):
        return True
    if is_standard(namespace) or not path.endswith(".py"):
        return (callable(value) or isinstance(value, ModuleType) or module in _STEADY_MODULES
                or (module, name) == ("sys", "maxsize"))
    if isinstance(value, (FunctionType, ModuleType, type)):
        return True
    changed, values = _read_module(path)
    if name in changed:
        return False
    try:
        return bool(ast.literal_eval(values[name]) == value)
    except (KeyError, ValueError, TypeError):
        return True  # It is worked out as the module is imported.


def _global(namespace: Mapping[str, Any], name: str) -> Any:
    if name not in namespace:
        raise Unsupported(f"{name} is not defined")
    if not _is_steady(namespace, name):
        raise Unsupported(f"{namespace.get('__name__')}.{name} may differ in a worker")
    return namespace[name]


def variable(function: FunctionType, name: str) -> Any:
    """The value of a name that the function does not bind itself."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
    if name in cells:
        try:
            return cells[name].cell_contents
        except ValueError:
            raise Unsupported(f"{name} is not defined") from None
    built_in = getattr(function, "__builtins__")
    if name not in function.__globals__ and name in built_in:
        return built_in[name]
    return _global(function.__globals__, name)


def module(name: str) -> ModuleType:
    """For an import inside a function, which can be left out if it has no effect."""
    if name not in sys.modules or name.partition(".")[0] not in sys.stdlib_module_names:
        raise Unsupported(f"it imports {name}")
    return sys.modules[name]


def is_declared_constant(owner: object, name: str) -> bool:
    return name in getattr(type(owner), "__rddfs_constant__", ())


def _is_plain(owner: object) -> bool:
    """Whether its attributes are simply stored, and travel to a worker as they are."""
    if isinstance(owner, type):
        return type(owner) is type and owner.__module__ == "__main__"
    return all(getattr(type(owner), hook, None) is getattr(object, hook, None)
               for hook in _PICKLING_HOOKS)


def attribute(owner: Any, name: str) -> Any:
    if isinstance(owner, ModuleType):
        return _global(vars(owner), name)
    if is_declared_constant(owner, name) or (isinstance(owner, tuple)
                                             and name in getattr(owner, "_fields", ())):
        return getattr(owner, name)

    found = inspect.getattr_static(owner, name, _ABSENT)
    if isinstance(found, staticmethod):
        return found.__func__
    if isinstance(owner, type) and (callable(found) or isinstance(found, classmethod)):
        return getattr(owner, name)
    if found is not _ABSENT and _is_plain(owner):
        if name in getattr(owner, "__dict__", ()) and not hasattr(found, "__set__"):
            return getattr(owner, name)
        if isinstance(found, FunctionType):
            return MethodType(found, owner)
        if not hasattr(found, "__get__") and type(owner).__module__ == "__main__":
            return found
    raise Unsupported(f"it uses .{name} of {describe(owner)}")
