"""A question runs the methods of another script's classes natively, with Python's answers."""

import re

import pytest
from mounted import Mount

ORDERS = """
import dataclasses, sys, typing
RATE = int(sys.argv[1]) if sys.argv[1:] else {rate}
class Buyer(typing.NamedTuple):
    name: str
    def initial(self):
        return self.name[0].upper()
@dataclasses.dataclass
class Order:
    buyer: Buyer
    count: int
    note: str = ""
    @property
    def total(self):
        return self.count * RATE
    def label(self):
        return self.buyer.initial() + self.note
    def strip(self):
        self.note = "!"
sc.range(1000).map(lambda n: Order(Buyer("ab"[n % 2] + "x"), n))
"""


@pytest.fixture(scope="module")
def mount(tmp_path_factory):
    with Mount(tmp_path_factory.mktemp("classes")) as mount:
        mount.script("orders", ORDERS.format(rate=2))
        mount.script("large", 'sc.rdd("orders").filter(lambda o: o.count >= 998)')
        yield mount


def ask(mount, name, script):
    """Gives the answer, and how many call-outs it took."""
    mount.script(name, script)
    answer = mount.read(name)
    explained = mount.read(f"{name}.rdd/explain")
    return answer, sum(map(int, re.findall(r"(\d+) call-outs", explained)))


@pytest.mark.parametrize("name, script, answer", [
    ("property", 'sc.rdd("orders").map(lambda o: o.total).sum()', "999000\n"),
    ("nested", 'sc.rdd("orders").map(lambda o: o.label()).distinct().sortBy(str)', "A\nB\n"),
    ("further", 'sc.rdd("large").map(lambda o: o.total)', "1996\n1998\n"),
    ("argument", 'sc.rdd("orders", 3).map(lambda o: o.total).max()', "2997\n"),
    ("change", 'sc.rdd("large").map(lambda o: o.strip() or o.label())', "A!\nB!\n"),
])
def test_members_need_no_call_out(mount, name, script, answer):
    assert ask(mount, name, script) == (answer, 0)
    if "--no-native" not in mount.command:
        assert "python:" not in mount.read(f"{name}.rdd/explain")


def test_an_edit_of_the_class_reaches_the_question(mount):
    mount.script("edited", ORDERS.format(rate=5))
    assert ask(mount, "most", 'sc.rdd("edited").map(lambda o: o.total).max()')[0] == "4995\n"
    mount.script("edited", ORDERS.format(rate=7))
    assert mount.read("most") == "6993\n"


def test_two_datasets_keep_their_own_classes(mount):
    both = 'sc.rdd("orders", 3).union(sc.rdd("orders", 4)).filter(lambda o: o.count == 1)'
    assert ask(mount, "both", both + ".map(lambda o: o.total)") == ("3\n4\n", 0)


@pytest.mark.parametrize("change", ["Entry.last = n", "Entry.seen['last'] = n"])
def test_what_the_other_script_changes_is_no_constant(mount, change):
    mount.script("entries", f"""
class Entry:
    last, seen = -1, {{"last": -1}}
    def latest(self):
        return max(self.last, self.seen["last"])
def parse(n):
    {change}
    return Entry()
sc.range(3, numSlices=1).map(parse)
""")
    assert ask(mount, "latest", 'sc.rdd("entries").map(lambda e: e.latest())')[0] == "0\n1\n2\n"


def test_a_class_that_needs_a_module_is_not_loaded_into_the_script(mount):
    (mount.path / "ctl/_rates.py").write_text("RATE = 2\n")
    mount.script("priced", """
import _rates
class Item:
    def price(self):
        return _rates.RATE
sc.range(2).map(lambda n: Item())
""")
    script = ('import sys\ntotal = sc.rdd("priced").map(lambda i: i.price()).sum()\n'
              'print(total, "_rates" in sys.modules)')
    assert ask(mount, "prices", script)[0] == "4 False\n"


def test_a_named_tuple_of_another_script_may_be_given_attributes(mount):
    (mount.path / "ctl/_pairs.py").write_text("""
import collections
class Pair(collections.namedtuple("Pair", "a")):
    pass
""")
    mount.script("pairs", "from _pairs import Pair\nsc.range(2).map(lambda n: Pair(n))")
    script = "def f(pair):\n pair.b = pair.a\n return pair.b\nsc.rdd('pairs').map(f)"
    assert ask(mount, "noted", script)[0] == "0\n1\n"


@pytest.mark.parametrize("name, dataset, question", [
    ("counter", "class Entry:\n made = 0\n def __init__(self, n): Entry.made += 1\n"
     " def size(self): return min(self.made, 1)\nnumbers.map(Entry)", "e.size()"),
    ("table", "sizes = {}\nclass Entry:\n def __init__(self, n): sizes[0] = 1\n"
     " def find(self): return sizes.get(0, 0)\n size = property(lambda self: self.find())\n"
     "numbers.map(Entry)", "e.size"),
    ("special", "class Entry:\n sizes = []\n def __init__(self, n): self.sizes[:] = [n]\n"
     " def __len__(self): return len(self.sizes)\nnumbers.map(Entry)", "len(e)"),
    ("module", "import _seen\nnumbers.map(_seen.note)", "_seen.size()"),
    ("redefined", "class Entry:\n size = 0\nnumbers.map(lambda n: Entry()).count()\n"
     "Entry.size = 1\nnumbers.map(lambda n: n or 1).map(lambda n: Entry())", "e.size"),
])
def test_a_question_sees_what_the_dataset_has_done_to_a_class(mount, name, dataset, question):
    (mount.source / "numbers").write_text("1\n" * 50)
    (mount.path / "ctl/_seen.py").write_text(
        "seen = set()\ndef note(n): return seen.add(0) or n\ndef size(): return len(seen)\n")
    mount.script(name, "numbers = sc.textFile('numbers').map(int)\n" + dataset)
    assert ask(mount, f"{name}-count", f"sc.rdd('{name}').count()")[0] == "50\n"
    script = f"import _seen\nsc.rdd('{name}').map(lambda e: {question}).sum()"
    assert ask(mount, f"{name}-sum", script)[0] == "50\n"


def test_a_parser_with_a_memo_of_its_own_is_still_stored(mount):
    (mount.source / "texts").write_text("1\n" * 50)
    mount.script("memo", """
known = {}
class Entry:
    @classmethod
    def parse(cls, line):
        entry = cls()
        entry.n = known.setdefault(line, int(line))
        return entry
    def twice(self):
        return 2 * self.n
sc.textFile("texts").map(lambda line: Entry.parse(line))
""")
    assert ask(mount, "memo-count", 'sc.rdd("memo").count()')[0] == "50\n"
    before = int(mount.stats()["stored_blocks_read"])
    assert ask(mount, "memo-sum", 'sc.rdd("memo").map(lambda e: e.twice()).sum()')[0] == "100\n"
    assert int(mount.stats()["stored_blocks_read"]) > before
