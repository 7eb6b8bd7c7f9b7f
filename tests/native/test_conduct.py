"""A function is taken to keep state from record to record, unless its code shows otherwise."""

import pytest
from differential import define

from pyspark.operations import zeros
from rddfs.compiler import Role
from rddfs.compiler.safety import conduct

OUTSIDE = '''
import collections, dataclasses, datetime, heapq, logging, random, sys, typing, urllib.parse
NAMES, GEO, SEEN, QUEUE = {"a": "b"}, {"a": {"city": "c", "hits": []}}, set(), []
HEADER, LINE, TALLY = ["a", "b"], re.compile("(?P<a>.)"), collections.defaultdict(int)
count, numbers, log = 0, itertools.count(), logging.getLogger()
Point = collections.namedtuple("Point", "x y")
@dataclasses.dataclass
class Hit:
    size: int = 0
    tags: list = dataclasses.field(default_factory=list)
    @property
    def double(self): return 2 * self.size
    def tag(self, name): self.tags.append(name)
class Parser:
    made, log = 0, []
    def __init__(self): self.names, self.last = {"a": 1}, None
    def look(self, x): return self.names.get(x)
    def note(self, x): self.last = x
    def shout(self, x): self.log.append(x)
    @classmethod
    def make(cls): cls.made += 1
PARSER = Parser()
def put(table, x): table[x] = 1
def counter():
    calls = 0
    def bump(x):
        nonlocal calls
        calls += 1
    return bump
bump = counter()
@functools.cache
def parts(x): return x.split()
RULES = [lambda x: x + 1, str.upper]
MARKS = [SEEN.add]
'''

STATELESS = [
    "return LINE.match(x).groupdict(), json.loads(x), urllib.parse.urlparse(x).path.split('/')",
    "return x in {1, 2}, {x}, [*x], {**x}, f\"{x:>{x}}\", -x, x[1:], (yield x)",
    "return datetime.datetime.strptime(x, '%Y').date().isoformat()",
    "row = dict(zip(HEADER, x.split()))\n row['a'] = int(row['a'])\n return row",
    "x['name'] = NAMES.get(x['a'])\n x['tags'].append(1)\n return x",
    "place = GEO.get(x['a'])\n x['city'] = place['city']\n return x",
    "row = LINE.match(x).groupdict()\n row['geo'] = GEO[row['a']]\n return row",
    "hit = Hit(len(x))\n hit.size += hit.double\n hit.tag(x)\n return hit, Point(1, 2)._asdict()",
    "x.tag(x.size)", "x.size = PARSER.look(x.size)",
    "own = Parser()\n own.note(x)\n return own",
    "own = {}\n put(own, x)\n heap = list(QUEUE)\n heapq.heappush(heap, x)\n return own",
    "try:\n  return int(x)\n except ValueError:\n  log.exception(x)\n  print(x, file=sys.stderr)",
    "import math\n from os.path import basename\n return math.floor(x), basename(x)",
    "return [rule(x) for rule in RULES], sorted(NAMES, key=NAMES.get), parts(x)[0], x in SEEN",
    "total = 0\n for name in GEO:\n  total += len(GEO[name]['hits'])\n return total",
]
STATEFUL = [
    "global count\n count += 1", "bump(x)", "SEEN.add(x)", "put(NAMES, x)", "del NAMES[x]",
    "GEO[x]['hits'].append(x)", "hits = GEO[x]['hits']\n hits += [x]", "return TALLY[x]",
    "for place in GEO.values():\n  place['city'] = x", "both = [QUEUE, []]\n both[x].append(1)",
    "x['q'] = QUEUE\n x['q'].append(1)", "heapq.heappush(QUEUE, x)", "return next(numbers)",
    "return random.random()", "PARSER.note(x)", "PARSER.last = x", "Parser().shout(x)",
    "Parser.make()", "type(x).made = 1", "f.calls = x", "list(map(SEEN.add, x))",
    "[mark(x) for mark in MARKS]", "parts(x).pop()", "PARSER.__init__()", "return x.unheard_of()",
    "setattr(PARSER, 'last', x)", "eval(x)", "open(x).read()", "(QUEUE or []).append(x)",
    "def inner(items): items.append(x)\n inner(QUEUE)", "sorted(x, key=lambda y: SEEN.add(y))",
    "functools.partial(put, NAMES)(x)", "put(*[NAMES, x])", "put(**{'table': NAMES, 'x': x})",
    "match GEO:\n  case {'a': place}: place.clear()", "import os\n os.environ[x] = x",
]


def conduct_of(body):
    function = define(f"{OUTSIDE}\ndef f(x):\n {body}")
    return conduct.of(function, Role.MAP, [function.__globals__["Hit"]])


@pytest.mark.parametrize("body", STATELESS)
def test_an_ordinary_function_keeps_no_state(body):
    assert not conduct_of(body).keeps_state


@pytest.mark.parametrize("body", STATEFUL)
def test_a_function_that_may_keep_state_is_found(body):
    assert conduct_of(body).keeps_state


def test_a_mutable_default_is_state():
    assert conduct.of(define("lambda x, seen=[]: seen.append(x)"), Role.MAP).keeps_state


@pytest.mark.parametrize("zero", [set(), ([], {}), {"items": [[]]}])
def test_a_reducer_may_change_its_own_state(zero):
    add, fresh = define("def f(state, x):\n state[0].append(x)\n return state"), zeros.factory(zero)
    found = conduct.of(lambda value: add(fresh(), value), Role.MAP)
    assert not found.keeps_state
    assert conduct.of(add, Role.BINARY).changes_arguments


@pytest.mark.parametrize("text, keeps_state", [
    ("lambda x: (x.split(), names.get(x), json.loads(x))", False),
    ("lambda x: names.setdefault(x)", True), ("lambda x: random.random()", True)])
def test_a_function_without_source_is_judged_by_its_names(text, keeps_state):
    scope = {"__name__": "__main__", "names": {}}
    exec("import json, random", scope)
    assert conduct.of(eval(text, scope), Role.MAP).keeps_state is keeps_state


def test_only_the_table_that_is_changed_counts_as_changed():
    changed = conduct_of("SEEN.add(random.random())\n return NAMES[x], len(GEO[x])").changed
    assert [each for each in changed.values() if type(each) in (dict, set)] == [set()]
