"""After any edit of a script, a used cache gives what an empty one gives.

A script is one way for a value to reach a function, and one way to use the function. The edit
changes the value, and nothing else on the disk changes.
"""

import random
import zipfile

from mounted import Mount

# Each defines f. The edit replaces @ by another of the digits below.
ROUTES = [
    "f = lambda n: @",
    "K = @\nf = lambda n: K",
    "f = lambda n, k=@: k",
    "f = (lambda k: lambda n: k)(@)",
    "def g(): return @\nf = lambda n: g()",
    "def f(n): return f.k\nf.k = @",
    "def f(n):\n  '@'\n  return f.__doc__",
    "def g(a: '@'): pass\nf = lambda n: g.__annotations__['a']",
    "def g@(): pass\nh = g@\nf = lambda n: getattr(h, '__name__')",
    "import traceback\ndef f(n):\n  try: 1 / 0  # @\n"
    "  except Exception: return traceback.format_exc()",
    "class P:\n  k = @\nf = lambda n: P.k",
    "class P: pass\nP.k = @\nf = lambda n: P().k",
    "import enum\nE = enum.Enum('E', {'A': @})\nf = lambda n: E.A.value",
    "import collections\nT = collections.namedtuple('T', 'a@')\nf = lambda n: T(n)._fields[0]",
    "import functools\nf = functools.partial(lambda n, k: k, k=@)",
    "import re\nR = re.compile('@')\nf = lambda n: R.pattern",
    "S = set([0, 8][::3 - 2 * @])\nf = lambda n: list(S)[0]",
    "B = sc.broadcast([@])\nf = lambda n: B.value[0]",
    "import os\nos.environ['K'] = '@'\nf = lambda n: os.environ['K']",
    "import os\nos.environ['K'] = '@'\nf = lambda n: os.popen('printf $K').read()",
    "import os\nsc.environment['K'] = '@'\nf = lambda n: os.getenv('K')",
    "import pyspark\nsc.setLocalProperty('k', '@')\n"
    "f = lambda n: pyspark.TaskContext.get().getLocalProperty('k')",
    "import pyspark\nsc.addFile('v@/k')\nf = lambda n: open(pyspark.SparkFiles.get('k')).read()",
    "sc.addFile('v@/k'); sc.addPyFile('v1.zip'); import lib\nf = lambda n: lib.shared()",
    "sc.setLocalProperty('k', '@'); sc.addPyFile('v1/lib.py')\n"
    "f = lambda n: __import__('lib').of_task()",
    "sc.addPyFile('v@.zip'); import lib\nf = lambda n: lib.k(n)",
    "sc.addPyFile('v@.zip'); from lib import k as f",
    "sc.addPyFile('v@/lib.py'); from lib import k as f",
    "import sys; sys.path.append('v@.zip/inner')\ndef f(n):\n  import lib\n  return lib.k(n)",
    "import sys; sys.path.insert(0, 'v@')\nf = lambda n: eval('__import__(\"lib\")').k(n)",
    "import sys; sys.path[:0] = ['v@', 'v1', 'v2']\nf = lambda n: __import__('lib').k(n)",
    "import pydoc, sys; sys.path.insert(0, 'v@')\nf = lambda n: pydoc.locate('lib.k')(n)",
]

USES = [
    "numbers.map(f)",
    "numbers.map(f).cache().map(str)",
    "numbers.flatMap(lambda n: [f(n)] * n)",
    "numbers.mapPartitions(lambda ns: map(f, ns))",
    "numbers.keyBy(f).reduceByKey(max)",
    "numbers.keyBy(bool).mapValues(f).groupByKey().mapValues(list).sortByKey()",
    "print(numbers.map(f).collect())",
    "sc.parallelize([f], 1).map(lambda g: g(N))",
]

LIBRARY = """
import pyspark
def k(n): return @
def shared(): return open(pyspark.SparkFiles.get("k")).read()
def of_task(): return pyspark.TaskContext.get().getLocalProperty("k")
"""


def write_libraries(source):
    for digit in "12":
        (source / f"v{digit}").mkdir()
        (source / f"v{digit}/k").write_text(digit)
        (source / f"v{digit}/lib.py").write_text(LIBRARY.replace("@", digit))
        with zipfile.ZipFile(source / f"v{digit}.zip", "w") as archive:
            for name in "lib.py", "inner/lib.py":
                archive.writestr(name, LIBRARY.replace("@", digit))


def generate(number, route, generator):
    """The number keeps scripts from sharing results, so that each meets only its earlier self."""
    # Local properties travel with functions, and not with records.
    use = generator.choice(USES[:-1] if "LocalProperty" in route else USES)
    return f"N = {number}\nnumbers = sc.range(N, N + 3, numSlices=2)\n{route}\n{use}"


def read_all(mount, scripts, digit):
    """Under one name, since a traceback shows that."""
    results = {}
    for script in scripts:
        mount.script("edited", script.replace("@", digit))
        try:
            results[script] = mount.read("edited")
        except OSError:
            raise AssertionError(script + "\n" + mount.read("edited.rdd/error")) from None
        results[script] = results[script].replace(str(mount.folder), "")
    return results


def test_a_used_cache_gives_what_an_empty_one_gives(tmp_path):
    generator = random.Random(1)
    scripts = [generate(number, route, generator) for number, route in enumerate(ROUTES)]

    with Mount(tmp_path / "used") as used:
        write_libraries(used.source)
        before = read_all(used, scripts, "1")
        after = read_all(used, scripts, "2")
    with Mount(tmp_path / "empty", source=used.source) as empty:
        assert after == read_all(empty, scripts, "2")
    assert [script for script in scripts if after[script] == before[script]] == []
