"""What is known to be harmless in the standard library. Whatever is not listed may do anything."""

import collections
import enum
import functools
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from types import FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any


class Habit(enum.Enum):
    """What a library's function does with its arguments."""

    READS = enum.auto()  # and its result has no part of them
    COPIES = enum.auto()  # its result is new, and may hold their parts
    SELECTS = enum.auto()  # its result may be one of them, or a part of one
    CHANGES = enum.auto()  # the first, and may give a part of any
    REPORTS = enum.auto()  # it reads them, and writes to a log
    UNKNOWN = enum.auto()


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These keep nothing between calls that a result could show.
_READING_MODULES = _words("""base64 binascii blake2 calendar cmath codecs colorsys datetime decimal
    difflib email.header email.utils encodings fnmatch fractions genericpath hashlib hmac html
    ipaddress json keyword math md5 ntpath numbers posixpath quopri re sha1 sha2 sha256 sha3 sha512
    shlex sre string strptime struct textwrap time typing unicodedata urllib.parse zlib zoneinfo""")
_SELECTING_MODULES = _words("""abc bisect builtins collections contextlib copy csv dataclasses enum
    functools heapq itertools operator statistics types""")
_REPORTING_MODULES = _words("logging traceback warnings")

_HABITS = {name: habit for habit, names in (
    (Habit.READS, """abs all any ascii bin bool bytes callable chr complex deepcopy divmod float
        format hash hasattr hex id int isinstance issubclass len object oct ord pow range repr round
        str bisect bisect_left bisect_right asdict astuple"""),
    (Habit.COPIES, """list tuple set frozenset dict sorted Counter OrderedDict defaultdict deque
        copy replace nlargest nsmallest bytearray SimpleNamespace iter zip enumerate map filter
        reversed chain from_iterable islice product combinations permutations groupby pairwise
        reader DictReader type"""),
    (Habit.CHANGES, """next heapify heappop heappush heappushpop heapreplace insort insort_left
        insort_right setitem delitem iadd iand iconcat imul ior isub ixor reduce accumulate"""),
    (Habit.REPORTS, "print"),
    (Habit.UNKNOWN, """setattr delattr vars globals locals eval exec compile __import__ open input
        breakpoint methodcaller call ChainMap memoryview getcontext setcontext localcontext tzset
        register register_error register_dialect field_size_limit setfirstweekday make_msgid
        mktime update_wrapper FunctionType MethodType"""),
) for name in names.split()}

CHANGING_METHODS = _words("""add append appendleft clear difference_update discard extend extendleft
    insert intersection_update move_to_end pop popitem popleft remove reverse rotate setdefault sort
    subtract symmetric_difference_update update __setitem__ __delitem__ __iadd__ __ior__ __iand__
    __isub__ __ixor__ __imul__ __setattr__ __delattr__ __next__ send throw close""")

# In the built-in types these give something new.
COPYING_METHODS = _words("""copy split rsplit splitlines findall groupdict groups _asdict asDict
    _replace union intersection difference most_common join format strip lower upper""")

CONTAINERS = frozenset({list, dict, set, bytearray, collections.Counter, collections.OrderedDict,
                        collections.defaultdict, collections.deque, SimpleNamespace,
                        MappingProxyType})
SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes, range, slice, type(...)})

# Their instances never change in a way that a result could show.
_STEADY_TYPES = _words("""builtins:object re:Pattern re:Match re:RegexFlag datetime:date
    datetime:datetime datetime:time datetime:timedelta datetime:timezone zoneinfo:ZoneInfo
    decimal:Decimal fractions:Fraction uuid:UUID struct:Struct string:Template time:struct_time
    json.decoder:JSONDecoder json.encoder:JSONEncoder textwrap:TextWrapper operator:itemgetter
    operator:attrgetter operator:methodcaller ipaddress:IPv4Address ipaddress:IPv6Address
    ipaddress:IPv4Network ipaddress:IPv6Network urllib.parse:ParseResult urllib.parse:SplitResult
    logging:Logger logging:RootLogger types:GenericAlias types:UnionType""")

_OTHER_METHODS = _words("_asdict _replace _make asDict digest hexdigest")


def module_of(value: Any) -> str:
    """Without a leading underscore, so that a module's part in C goes by the same name."""
    if isinstance(value, ModuleType):
        return value.__name__.lstrip("_")
    if type(value) is FunctionType:  # which functools.wraps() cannot disguise
        return str(value.__globals__.get("__name__")).lstrip("_")
    name = getattr(value, "__module__", None)
    owner = None if name else getattr(value, "__objclass__", getattr(value, "__self__", None))
    return str(name or ("builtins" if owner is None else module_of(owner))).lstrip("_")


def _is_among(module: str, names: frozenset[str]) -> bool:
    return module in names or module.partition(".")[0] in names


def habit_of(function: Any) -> Habit:
    """For a function, class or module of a library."""
    module, name = module_of(function), getattr(function, "__name__", "")
    if _is_among(module, _READING_MODULES):
        is_exception = _HABITS.get(name) is Habit.UNKNOWN and module != "re"
        return Habit.UNKNOWN if is_exception else Habit.READS
    if _is_among(module, _SELECTING_MODULES):
        return Habit.CHANGES if name in CHANGING_METHODS else _HABITS.get(name, Habit.SELECTS)
    if (module, name) == ("rddfs._engine", "report_input"):  # What it says is cached with a split.
        return Habit.READS
    if module == "pyspark.sql.types":
        return Habit.COPIES if name == "Row" else Habit.SELECTS
    return Habit.REPORTS if _is_among(module, _REPORTING_MODULES) else Habit.UNKNOWN


def is_steady(kind: type) -> bool:
    """Whether a type's instances are as good as immutable, with all that they hold."""
    path = f"{module_of(kind)}:{kind.__name__}"
    return (kind in SCALARS or issubclass(kind, enum.Enum) or module_of(kind) == "typing"
            or path in _STEADY_TYPES)


@functools.cache
def _names_in(kind: type) -> frozenset[str]:
    return frozenset(dir(kind))


def is_familiar_method(name: str) -> bool:
    """Whether one of the types here has it. Those of a module that is not loaded do not count."""
    built_in = (str, dict, tuple, frozenset, *SCALARS, *CONTAINERS)
    if name in _OTHER_METHODS or any(name in _names_in(kind) for kind in built_in):
        return True
    paths = (path.split(":") for path in _STEADY_TYPES)
    return any(name in _names_in(getattr(sys.modules.get(module), kind, object))
               for module, kind in paths)


@functools.cache
def is_pure_python(package: str) -> bool:
    """Whether an installed package, as far as it is loaded, is all Python."""
    return package not in sys.stdlib_module_names and not any(
        str(getattr(module, "__file__", "")).endswith(tuple(EXTENSION_SUFFIXES))
        for name, module in list(sys.modules.items()) if name.partition(".")[0] == package)
