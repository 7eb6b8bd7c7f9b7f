"""Pickles functions and records for other processes, and loads them there.

A function's pickle is two pickles in a row: what must be set up first, and then the function.
"""

import copyreg
import enum
import io
import itertools
import pickle
import sys
from typing import Any, NamedTuple

import rddfs.capture.classes
from rddfs import _engine
from rddfs.base import channel
from rddfs.base.protocol import Flag, Message
from rddfs.capture import environment, modules, taint
from rddfs.capture.fingerprint import Fingerprint
from rddfs.capture.pickler import Pickler, Reduction
from rddfs.observe import clock, observed

_ARGUMENT_WORDS = {"argv", "parse_args", "parse_known_args"}
_TASK_WORDS = {"TaskContext", "taskcontext"}

_MOST_MEMBERS = 4096

_published_paths: list[list[str]] = []

# An enum's few members come in record after record, and take microseconds to pickle.
_members: dict[bytes, enum.Enum] = {}
_dumped_members: dict[int, bytes] = {}


class Closure(NamedTuple):
    """A function as it was when it was captured."""

    pickle: bytes
    digest: bytes
    flags: int
    is_random: bool


class _DefinitionPickler(Pickler):
    def __init__(self, arguments: list[str] | None) -> None:
        super().__init__()
        self.identities: set[bytes] = set()
        self._arguments = arguments

    def reducer_override(self, value: Any) -> Any:
        if value is sys and self._arguments is not None:
            return environment.SysWithArguments, (self._arguments,)
        return super().reducer_override(value)

    def reduce_class(self, cls: type, by_value: Reduction) -> Reduction:
        self.identities.add(rddfs.capture.classes.identify(cls))
        return rddfs.capture.classes.reduce_to_definition(cls, by_value)


class _RecordPickler(Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and rddfs.capture.classes.is_known(value):
            return rddfs.capture.classes.reduce_to_identity(value)
        # The other two objects in a typical record's pickle need none of cloudpickle's search.
        if rddfs.capture.classes.is_known(type(value)) and not self._is_special(value):
            return value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        if value is rddfs.capture.classes.resolve:
            return NotImplemented
        return super().reducer_override(value)

    @staticmethod
    def _is_special(value: object) -> bool:
        return isinstance(value, type) or type(value) in copyreg.dispatch_table

    def reduce_class(self, cls: type, by_value: Reduction) -> Reduction:
        return rddfs.capture.classes.reduce_to_identity(cls)


def _visible_files(reach: Fingerprint, files: dict[str, str]) -> dict[str, str]:
    """A record's own code may ask for any. But an archive is unpacked in a new place each time."""
    asks = reach.is_partial or "SparkFiles" in reach.names
    return {name: path for name, path in files.items()
            if asks or not path.startswith(channel.setup.scratch)}


def capture(value: object, reach: Fingerprint | None = None, is_pure: bool = False) -> Closure:
    """Pickles and fingerprints anything that may lead to a function. `reach` may stand for it, and
    `is_pure` says that its code keeps no state and has no effects."""
    reach = reach or Fingerprint(value)
    surroundings = environment.current()
    sees_task = reach.is_partial or bool(reach.names & _TASK_WORDS)
    is_random = reach.is_partial or reach.draws_random_numbers()
    if not sees_task:
        surroundings = surroundings._replace(properties={})
    if not reach.is_partial and not reach.names & _ARGUMENT_WORDS:
        surroundings = surroundings._replace(arguments=None)

    pickler = _DefinitionPickler(surroundings.arguments)
    sources = [(module.path, module.digest) for module in reach.modules]
    suspicions = clock.suspect(reach.codes(), reach.names, is_random)
    definition = pickler.dumps(value)
    is_plain = not (sources or suspicions or sees_task or reach.uses_modules()
                    or "pyspark.accumulators" in reach.imports)
    is_inert = is_plain and is_pure and not pickler.identities
    data = pickle.dumps((is_plain, is_inert, surroundings, sources, suspicions)) + definition

    visible = (reach.digest, sorted(pickler.identities), surroundings.variables,
               surroundings.properties, _visible_files(reach, surroundings.files),
               surroundings.arguments, environment.changed_import_path())
    flags = Flag.SEES_INDEX if sees_task or is_random else 0
    if "pyspark.accumulators" in reach.imports:
        flags |= Flag.ACCUMULATES
    return Closure(data, _engine.digest(ascii(visible).encode()), flags, is_random)


def dump_definition(cls: type) -> bytes:
    return capture(cls).pickle


def load_if_plain(data: bytes) -> Any:
    """None unless it needs nothing set up, and imports only the standard library."""
    stream = io.BytesIO(data)
    is_plain, _, surroundings, _, _ = pickle.load(stream)
    is_plain = is_plain and surroundings._replace(import_path=sys.path).is_default()
    return pickle.load(stream) if is_plain else None


def load_definition(data: bytes) -> Any:
    stream = io.BytesIO(data)
    _, is_inert, surroundings, sources, suspicions = pickle.load(stream)
    if not (is_inert and surroundings.is_default()):
        taint.mark()
    surroundings.install()
    for kind, reason in suspicions:
        observed.report(kind, reason)
    for path, digest in sources:
        modules.check(path, digest)
    return pickle.load(stream)


def dump_record(record: object) -> bytes:
    if known := _dumped_members.get(id(record)):
        return known
    data = _dump(record)
    if isinstance(record, enum.Enum):
        _remember_member(record, data)
    return data


def _remember_member(member: enum.Enum, data: bytes) -> None:
    """Only in a worker, since a driver may define the class again."""
    if not rddfs.capture.classes.in_driver and len(_members) < _MOST_MEMBERS and (
            data not in _members and _load(data) is member):
        _members[data] = member
        _dumped_members[id(member)] = data


def _dump(record: object) -> bytes:
    if not rddfs.capture.classes.is_known(type(record)):
        # Plain pickle is several times faster, and right unless it met something of the script's.
        try:
            data = pickle.dumps(record, pickle.HIGHEST_PROTOCOL)
            if b"__main__" not in data:
                return data
        except (pickle.PicklingError, AttributeError, TypeError):
            pass
    return _RecordPickler().dumps(record)


def load_record(data: bytes) -> Any:
    if _members and (member := _members.get(data)) is not None:
        return member
    record = _load(data)
    if isinstance(record, enum.Enum):
        _remember_member(record, data)
    return record


def _load(data: bytes) -> Any:
    taint.mark()
    try:
        return pickle.loads(data)
    except ModuleNotFoundError:
        # A task may meet a record before any function has brought the script's import path.
        _adopt_import_paths()
        return pickle.loads(data)


def survives_pickling(value: object) -> bool:
    """Of an object that has just been dumped: whether loading it is exact, and also quick."""
    return type(value) in (int, str) or id(value) in _dumped_members


def fetch(digest: bytes) -> bytes:
    (data,) = channel.request(Message.FETCH, digest)
    assert isinstance(data, bytes)
    return data


def _import_path_digest(number: int) -> bytes:
    return _engine.digest(b"import path %d" % number)


def publish_import_path() -> None:
    """Attaches sys.path, if it has changed, under the next number."""
    if sys.path not in _published_paths:
        channel.attach_for_good(_import_path_digest(len(_published_paths)), pickle.dumps(sys.path))
        _published_paths.append(list(sys.path))


def _adopt_import_paths() -> None:
    for number in itertools.count():
        try:
            paths = pickle.loads(fetch(_import_path_digest(number)))
        except channel.EngineError:
            return
        environment.Environment(paths, {}, {}, {}, None).install()
