# The native machine in whole pipelines: call-outs, counters, and what explain says.

load ../helpers

# same_without_native NAME: the dataset is not empty, and is what CPython alone makes of its script.
same_without_native() {
    cp "$MNT/$1" "$WORK/native"
    cp "$MNT/ctl/$1.py" "$WORK/script.py"
    (cd "$SOURCE" && submit --no-native "$WORK/script.py") >"$WORK/python"
    [[ -s $WORK/native ]]
    cmp "$WORK/native" "$WORK/python"
}

@test "lines that are not ASCII stay native" {
    require_native
    printf 'Érror\tnaïve 中文\t{"k": "é😀"}\tid=٣7\n%.0s' {1..50} >"$SOURCE/log"
    mount_rddfs
    script wide <<'END'
import json, re
rows = sc.textFile("log").filter(lambda line: line.startswith("É") and "中" in line)
rows.map(lambda line: line.split("\t")).map(lambda f: (
    f[0].lower(), len(f[1].split()[0]), json.loads(f[2])["k"][1:], re.findall(r"\d+", f[3])[0]))
END
    assert_equal "$(uniq "$MNT/wide")" $'érror\t5\t😀\t٣7'
    assert_stat records_python 0
    assert_stat records_native 50
}

@test "a record that needs CPython keeps its place, and its first outputs are not repeated" {
    require_native
    printf '%s\n' '1 2' '3 9223372036854775807 4' '5' '6 1_0' '7' >"$SOURCE/numbers"
    mount_rddfs
    script next 'sc.textFile("numbers").flatMap(str.split).map(lambda word: int(word) + 1)'
    assert_equal "$(paste -sd ' ' "$MNT/next")" '2 3 4 9223372036854775808 5 6 7 11 8'
    assert_stat records_python 2
    assert_stat records_native 3
}

@test "a record may need CPython after thousands of its outputs were handed on" {
    mount_rddfs
    script late <<'END'
def spread(count):
    for number in range(count):
        yield number
    yield 2 ** count

sc.parallelize([3, 5000, 1024, 4, 1023], 1).flatMap(spread).flatMap(lambda n: (n, n % 7))
END
    same_without_native late
}

@test "a record's garbage is collected, and what it still uses is kept" {
    require_native
    mount_rddfs
    script growing <<'END'
import collections, re

def grow(count):
    text, kept, counts = "", [], collections.defaultdict(lambda: [0])
    found = re.match("(a+)b", "a" * 99 + "b")
    for number in range(count):
        text += "x"
        counts[number % 20][0] += 1
        if number % 7000 == 0:
            kept.append((text, kept[-1:], {number}))
    return len(text), [len(each[0]) for each in kept], counts[3], found.end(1), sorted(kept[-1][2])

sizes = sc.parallelize([10, 30000, 20], 1)
sizes.map(grow).union(sizes.sortBy(grow).map(lambda n: (n,)))
END
    same_without_native growing
    assert_stat records_python 0
}

@test "the machine goes on after a long run of records that need CPython" {
    require_native
    { printf '1_0\n%.0s' {1..200} && seq 5000; } >"$SOURCE/numbers"
    mount_rddfs
    script total 'sc.textFile("numbers", 1).map(int).sum()'
    assert_equal "$(cat "$MNT/total")" 12504500
    (($(stat_of records_native) > 3000))
}

@test "an exception in a native step names its line of input" {
    printf '%s\n' 1,2 3,4 5 6,7 >"$SOURCE/pairs"
    mount_rddfs
    script second 'sc.textFile("pairs", 1).map(lambda line: line.split(",")).map(lambda f: f[1])'
    run ! cat "$MNT/second"
    run cat "$MNT/second.rdd/error"
    assert_output --partial IndexError
    assert_output --partial 'line 3'
}

@test "groups, broadcasts and rows that are changed in place stay native" {
    require_native
    printf '%s\n' k,v a,3 b,1 a,2 a,3 >"$SOURCE/rows.csv"
    mount_rddfs
    script groups <<'END'
names = sc.broadcast({letter: letter.upper() for letter in "abcdefghijklmnop"})

def convert(row):
    row["v"] = int(row["v"])
    return row

pairs = sc.csvFile("rows.csv").map(convert).map(lambda row: (names.value[row["k"]], row["v"]))
pairs.groupByKey().mapValues(lambda g: (len(g), sum(g), max(g), sorted(set(g)), [-v for v in g]))
END
    assert_equal "$(sort "$MNT/groups")" $'A\t3\t8\t3\t[2, 3]\t[-3, -2, -3]\nB\t1\t1\t1\t[1]\t[-1]'
    assert_stat records_python 0
}

@test "named tuples and a stateless mapPartitions stay native" {
    require_native
    printf '%s\n' a,1 b,2 a,3 >"$SOURCE/hits"
    mount_rddfs
    script named <<'END'
from collections import namedtuple
Hit = namedtuple("Hit", "page size")

def parse(lines):
    for line in lines:
        yield Hit(*line.split(","))

sc.textFile("hits").mapPartitions(parse).filter(lambda h: h.page == "a").map(lambda h: h.size)
END
    assert_equal "$(paste -sd ' ' "$MNT/named")" '1 3'
    assert_stat records_python 0
}

@test "a mapPartitions that carries anything between records still sees them all" {
    mount_rddfs
    script carried <<'END'
def fill(lines):
    for line in lines:
        if line.isdigit():
            last = line
        yield last

def forgive(lines):
    for line in lines:
        try:
            number = int(line)
        except ValueError:
            pass
        yield number

def stop(lines):
    for line in lines:
        if line == "x":
            break
        yield line

def count(lines, *, seen=0):
    for line in lines:
        seen += 1
        yield seen

lines = sc.parallelize(["1", "x", "2"], 1)
sc.union([lines.mapPartitions(each) for each in (fill, forgive, stop, count)])
END
    assert_equal "$(paste -sd ' ' "$MNT/carried")" '1 1 2 1 1 2 1 1 2 3'
}

@test "a match that leaves the native steps reaches Python as a real one" {
    printf '%s\n' a1 b c22 >"$SOURCE/text"
    mount_rddfs
    script matches <<'END'
import re
found = sc.textFile("text").map(re.compile(r"\d+").search).filter(bool)
found.map(lambda match: match.expand(r"<\g<0>>"))
END
    assert_equal "$(paste -sd ' ' "$MNT/matches")" '<1> <22>'
}

@test "one task can run the same steps twice at once" {
    mount_rddfs
    script twice <<'END'
numbers = sc.parallelize([3000, 2000], 1).flatMap(range).map(lambda n: (n, str(n)))
numbers.zip(numbers)
END
    same_without_native twice
}

@test "explain names what keeps a function in Python" {
    require_native
    mount_rddfs
    script sums <<'END'
import zlib
sc.parallelize([b"a"]).map(bytes.upper).map(zlib.compress)
END
    run cat "$MNT/sums.rdd/explain"
    assert_output --partial native
    assert_output --partial 'it calls compress'
}

@test "after a run, explain gives each step's native share, call-outs and commonest reason" {
    require_native
    seq 100 >"$SOURCE/numbers"
    mount_rddfs
    script big <<'END'
import zlib
def widen(n):
    return n if n <= 20 else n << 70
numbers = sc.textFile("numbers", 1).map(int)
sized = numbers.map(lambda n: n + 0 * len(zlib.compress(b"x" * n)))
sized.map(widen)
END
    cat "$MNT/big" >/dev/null
    run cat "$MNT/big.rdd/explain"
    assert_output --partial $'.map(int)\n      ran 100 records: 100% native, 0 call-outs\n'
    assert_output --partial 'native, with call-outs: it calls compress'
    assert_output --regexp $' [0-9.]+% native, 100 call-outs, [0-9.]+% of its time in CPython\n      most often it calls compress, at big.py:5'
    assert_output --partial 'python for most records'
    assert_output --regexp $'native, 80 call-outs, [0-9.]+% of its time in CPython\n      most often it needs CPython for _ << _, at big.py:3'
}

@test "explain counts each record once, though some must leave the rest to call out" {
    require_native
    mount_rddfs
    script pairs <<'END'
numbers = sc.range(1000, numSlices=1).flatMap(lambda n: [n] * (n % 3))
numbers.map(lambda n: n << 70 * (n % 100 == 1)).map(str)
END
    cat "$MNT/pairs" >/dev/null
    run cat "$MNT/pairs.rdd/explain"
    assert_output --partial 'ran 1000 records: 100% native'
    assert_output --regexp 'ran 999 records: [0-9.]+% native, 10 call-outs'
}

@test "a step that is mostly call-outs is left to CPython, and those before it are not" {
    require_native
    mount_rddfs
    script calls <<'END'
import zlib
even = sc.range(9000, numSlices=1).filter(lambda n: n % 2 == 0)
even.map(lambda n: zlib.decompress(zlib.compress(bytes(n % 3)))).map(len).sum()
END
    assert_equal "$(cat "$MNT/calls")" 4500
    run cat "$MNT/calls.rdd/explain"
    assert_output --partial 'ran 9000 records: 100% native'
    assert_output --partial 'python for most records'
}

@test "Spark's idioms and caught exceptions need no CPython" {
    require_native
    mount_rddfs
    script idioms <<'END'
import collections, json

bad = sc.accumulator(0)
def parse(n):
    try:
        return json.loads('{"n": %s}' % ("x" if n % 7 == 0 else n))["n"] + int("-" * (n % 5 // 4) * 2 + "0")
    except ValueError:
        bad.add(1)
        return 0

def tally(state, n):
    state[0].add(n % 100)
    state[1].append(n)
    return state

def count(table, n):
    table[n % 300] += 1
    return table

numbers = sc.range(50000, numSlices=2).map(parse)
pairs = numbers.keyBy(lambda n: n % 3)
print(numbers.top(2), numbers.takeOrdered(2, key=lambda n: -n % 1000), bad.value)
print(numbers.zipWithIndex().filter(lambda pair: pair[1] % 24001 == 1).collect())
print(numbers.sample(False, 0.01, 7).sum(), numbers.sample(True, 0.01, 7).sum())
print(pairs.aggregateByKey((set(), []), tally, lambda a, b: (a[0] | b[0], a[1] + b[1]), 1)
      .mapValues(lambda state: (list(state[0])[:9], sum(state[1]))).collect())
print(numbers.aggregate(collections.Counter(), count, lambda a, b: a + b).most_common(2))
END
    same_without_native idioms
    (($(stat_of records_python) < 10))
}
