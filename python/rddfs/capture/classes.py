"""Gives a class that cannot be imported one identity in every process and every run.

The identity is the class's fingerprint when it is first pickled. The driver attaches the
definition under it, so a record carries only those 16 bytes. A class that a task made is unknown
to a later run that finds the task's output in the cache, so its records carry the definition.
"""

import collections
import threading
from collections.abc import Callable
from typing import Any

from rddfs import _engine
from rddfs.base import channel
from rddfs.capture import closures
from rddfs.capture.fingerprint import Fingerprint
from rddfs.capture.pickler import Reduction

in_driver = False

_lock = threading.RLock()
_classes: dict[bytes, type] = {}
_identities: dict[type, bytes] = {}
_fingerprints: dict[type, bytes] = {}
_attached: set[bytes] = set()
_definitions: dict[bytes, bytes] = {}  # of those that are not attached
_borrowed: dict[bytes, type | None] = {}
_twins: collections.Counter[bytes] = collections.Counter()


def is_known(cls: type) -> bool:
    return cls in _identities


def is_attached(cls: type) -> bool:
    """Whether any process can find it by its identity alone. The driver makes it so."""
    return (in_driver or is_known(cls)) and identify(cls) in _attached


def identify(cls: type) -> bytes:
    with _lock:
        if cls not in _identities:
            _register(cls)
        return _identities[cls]


def has_changed(cls: type) -> bool:
    """Since it was given its identity, under which its first definition is attached."""
    return cls in _fingerprints and Fingerprint(cls).digest != _fingerprints[cls]


def _register(cls: type) -> None:
    identity = _fingerprints[cls] = Fingerprint(cls).digest
    if not in_driver:
        _identities[cls] = identity
        _classes.setdefault(identity, cls)
        return

    # A script may make two classes that nothing but isinstance() tells apart.
    _twins[identity] += 1
    identity = _engine.digest(b"%b class %d" % (identity, _twins[identity]))
    _identities[cls] = identity
    _classes[identity] = cls
    _attached.add(identity)
    try:
        definition = closures.dump_definition(cls)
    except BaseException:
        del _identities[cls]
        raise
    channel.attach_for_good(identity, definition)


def reduce_to_definition(cls: type, by_value: Reduction) -> Reduction:
    """Loading this sets the class's attributes afresh, but makes no second class."""
    make, arguments, *state = by_value
    identity = identify(cls)
    return (declare, (identity, identity in _attached, make, arguments), *state)


def reduce_to_identity(cls: type) -> Reduction:
    identity = identify(cls)
    if identity in _attached:
        return resolve, (identity,)
    if identity not in _definitions:
        _definitions[identity] = closures.dump_definition(cls)
    return resolve, (identity, _definitions[identity])


def declare(identity: bytes, attached: bool, make: Callable[..., type],
            arguments: tuple[Any, ...]) -> type:
    if identity not in _classes:
        _classes[identity] = make(*arguments)
        _identities[_classes[identity]] = identity
    if attached:
        _attached.add(identity)
    return _classes[identity]


def borrow(identity: bytes) -> type | None:
    """Another script's class, unless loading that into this driver could show."""
    with _lock:
        if identity not in _borrowed:
            try:
                definition = closures.fetch(identity)
            except channel.EngineError:
                return None  # At a prompt, that script may have been edited since.
            _borrowed[identity] = _classes.get(identity) or closures.load_if_plain(definition)
            channel.attach_for_good(identity, definition)  # A prompt outlives that script.
        return _borrowed[identity]


def resolve(identity: bytes, definition: bytes | None = None) -> type:
    with _lock:
        if identity not in _classes:
            if definition is None:
                definition = closures.fetch(identity)
            else:
                _definitions[identity] = definition
            closures.load_definition(definition)
        return _classes[identity]
