"""cloudpickle, taught a few objects that it copies wrongly or not at all."""

import enum
import functools
import importlib
import io
import pickle
import random
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import cloudpickle

Reduction = tuple[Any, ...]

_CACHED_FUNCTION: type = type(functools.cache(len))
SHARED_GENERATOR = random.random.__self__  # type: ignore[attr-defined]
_DATACLASS_MARKERS = ("MISSING", "KW_ONLY", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR")
_VERSION = [int(number) for number in re.findall(r"\d+", cloudpickle.__version__)]
_MEMBER_ATTRIBUTES = "attributes of members"
_ENUMS_OWN = re.compile("_.*_")
_TRACKING_ID = re.compile("[0-9a-f]{32}")


def _attribute_with_owner(owner: object, name: str) -> tuple[object, object]:
    *path, last = name.split(".")
    owner = functools.reduce(getattr, path, owner)
    return getattr(owner, last), owner


# Before 3.1.1 it used a helper of pickle's that Python 3.14 has changed. A Python without a
# cloudpickle of its own borrows the system's, which may well be that old.
if sys.version_info >= (3, 14) and _VERSION < [3, 1, 1]:
    setattr(sys.modules["cloudpickle.cloudpickle"], "_getattribute", _attribute_with_owner)


def check_cloudpickle() -> None:
    """Ends the process, with advice, if this Python and its cloudpickle do not fit."""
    try:
        scope = {"__name__": "__main__"}
        fits = pickle.loads(Pickler().dumps(eval("lambda: 1", scope)))() == 1
    except Exception:
        fits = False
    if not fits:
        sys.exit(f"cloudpickle {cloudpickle.__version__} does not work in it; install a newer one "
                 f"with {sys.executable} -m pip install -U cloudpickle")


def _shared_generator() -> object:
    return SHARED_GENERATOR


def _reduce_cached(function: Any) -> Reduction:
    return _cached, (function.__wrapped__, function.cache_parameters())


def _cached(function: Callable[..., object], options: dict[str, Any]) -> object:
    return functools.lru_cache(**options)(function)


def _mend(argument: object) -> object:
    """Takes an argument of the call by which cloudpickle would make a class again."""
    if isinstance(argument, str) and _TRACKING_ID.fullmatch(argument):
        return None  # It is random, so equal classes would differ. classes.py does its job.
    if isinstance(argument, tuple) and any(base is NamedTuple for base in argument):
        return tuple(tuple if base is NamedTuple else base for base in argument)
    return argument


def _mend_enum(cls: Any, reduction: Reduction) -> Reduction:
    """cloudpickle leaves out aliases, combined flags, and what __init__ has given the members."""
    make, arguments, state, *rest, set_state = reduction
    values = {name: member._value_ for name, member in cls.__members__.items()}
    for name in values:
        state[0].pop(name, None)
    state[0][_MEMBER_ATTRIBUTES] = {
        name: {key: value for key, value in vars(member).items() if not _ENUMS_OWN.fullmatch(key)}
        for name, member in cls.__members__.items()}
    arguments = tuple(values if isinstance(each, dict) else each for each in arguments)
    return make, arguments, state, *rest, functools.partial(_set_enum_state, set_state)


def _set_enum_state(set_state: Callable[[Any, Any], object], cls: Any, state: Any) -> None:
    for name, attributes in state[0].pop(_MEMBER_ATTRIBUTES).items():
        vars(cls.__members__[name]).update(attributes)
    set_state(cls, state)


def annotations_of(owner: Any) -> dict[str, object]:
    """From Python 3.14 they are evaluated only when asked for, and may name what is not there."""
    try:
        return dict(owner.__annotations__)
    except NameError:
        library = importlib.import_module("annotationlib")
        return dict(library.get_annotations(owner, format=library.Format.STRING))


def _settle_annotations(cls: type, members: dict[str, object]) -> None:
    """The function that evaluates them holds the whole class body, which cannot be pickled."""
    for name in "__annotate_func__", "__annotations_cache__":
        members.pop(name, None)
    if annotations := annotations_of(cls):
        members["__annotations__"] = annotations


class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    """Pickles one object. A subclass decides what becomes of classes that cannot be imported."""

    def __init__(self) -> None:
        self._output = io.BytesIO()
        super().__init__(self._output, protocol=pickle.HIGHEST_PROTOCOL)

    def dumps(self, value: object) -> bytes:
        self.dump(value)
        return self._output.getvalue()

    def reduce_class(self, cls: type, by_value: Reduction) -> Reduction:
        return by_value

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type):
            return self._reduce_any_class(value)
        if value is SHARED_GENERATOR:
            # A copy would make `from random import random` draw the same numbers in every task.
            return _shared_generator, ()
        if type(value) is _CACHED_FUNCTION and not _is_importable(value):
            return _reduce_cached(value)
        if type(value) is functools.cached_property:  # which holds a lock before Python 3.12
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if type(value).__module__ == "dataclasses":
            # These are compared by identity.
            dataclasses = sys.modules["dataclasses"]
            for name in _DATACLASS_MARKERS:
                if value is getattr(dataclasses, name):
                    return getattr, (dataclasses, name)
        if type(value).__module__ == "annotationlib" and type(value).__name__ == "ForwardRef":
            return type(value), (value.__forward_arg__,)  # without the script's globals
        try:
            return super().reducer_override(value)
        except NameError:
            value.__annotations__ = annotations_of(value)
            return super().reducer_override(value)

    def _reduce_any_class(self, cls: Any) -> Any:
        reduction = super().reducer_override(cls)
        if reduction is NotImplemented or len(reduction) == 2:
            return reduction
        if isinstance(cls, enum.EnumMeta):
            reduction = _mend_enum(cls, reduction)
        make, arguments, *rest = reduction
        rest[0][0]["__module__"] = cls.__module__  # which it leaves out if a base has the same
        if "__slots__" in vars(cls) and not isinstance(cls, enum.EnumMeta):
            arguments[3]["__slots__"] = cls.__slots__  # Version 3 would make it without them.
        if sys.version_info >= (3, 14):
            _settle_annotations(cls, rest[0][0])
        return self.reduce_class(cls, (make, tuple(map(_mend, arguments)), *rest))


def _is_importable(function: Any) -> bool:
    module = function.__module__
    return module != "__main__" and module in sys.modules and "<" not in function.__qualname__
