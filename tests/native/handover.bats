# What stays in the machine, what is handed to CPython, and what explain says of it.

load ../helpers

explained() {
    cat "$MNT/$1" >"$WORK/result"
    run cat "$MNT/$1.rdd/explain"
}

@test "a step that is slower than CPython is handed to it, and its accumulator counts once" {
    require_native
    mount_rddfs
    # CPython sees that a tuple is itself, where the machine compares its items.
    script slow <<'END'
calls = sc.accumulator(0)
def search(n):
    calls.add(1)
    if n == 299:
        print("last")
    row = tuple(range(n, n + 2000))
    return ([row] * 500).count(row)
sc.range(300, numSlices=1).map(search).sum(), calls.value
END
    explained slow
    assert_equal "$(cat "$WORK/result")" $'150000\t300'
    assert_output --partial 'it runs in CPython, which has turned out to be faster'
    assert_equal "$(grep -c last "$MNT/slow.rdd/log")" 1
}

@test "so is the key function of a sort" {
    require_native
    mount_rddfs
    script slow <<'END'
def key(n):
    row = tuple(range(n, n + 2000))
    return ([row] * 500).count(row) - n
sc.range(300, numSlices=1).sortBy(key).collect() == list(range(299, -1, -1))
END
    explained slow
    assert_equal "$(cat "$WORK/result")" True
    assert_output --partial 'it runs in CPython, which has turned out to be faster'
}

@test "a hand-over moves no spill, and so leaves the rounding of floats alone" {
    require_native
    mount_rddfs --task-memory 1M
    for size in 2 2000; do
        script "sums-$size" <<END
def pair(n):
    row = tuple(range(n, n + ($size if n < 300 else 2)))
    return n * n // 7 % 20011, [([row] * (500 if n < 300 else 1)).count(row) * 0.1 / (n + 1)]
sc.range(100_000, numSlices=1).map(pair).reduceByKey(lambda a, b: [a[0] + b[0]], 1)
END
    done
    cmp "$MNT/sums-2" "$MNT/sums-2000"
}

@test "a rare call-out leaves the tables that nothing changes in the machine" {
    require_native
    mount_rddfs
    script rare <<'END'
import random
WORDS, PLACES, SEEN = {"1", "2"}, {"1": {"city": "a"}}, set()
def look(n):
    if n == 3:
        SEEN.add(random.random())
    return (str(n) in WORDS) + len(PLACES["1"]["city"])
sc.range(5000, numSlices=1).map(look).sum()
END
    explained rare
    assert_equal "$(cat "$WORK/result")" 5002
    assert_output --regexp 'ran 5000 records: [0-9.]+% native, 2 call-outs'
}

@test "explain names a function whose native form gave up" {
    require_native
    mount_rddfs
    script named <<'END'
import math
sc.range(100, numSlices=1).map(lambda n: math.floor(2.0 ** 70 * (n == 7)))
END
    explained named
    assert_output --partial 'of its time in CPython'
    assert_output --partial 'most often it calls math.floor, at named.py:2'
}

@test "a class with slots is native, and has no __dict__ in a worker" {
    require_native
    mount_rddfs
    script slots <<'END'
class Point:
    __slots__ = "x", "y"
    def __init__(self, x): self.x, self.y = x, 1
points = sc.range(100, numSlices=1).map(Point)
points.map(lambda p: p.x + p.y).sum(), points.map(lambda p: hasattr(p, "__dict__")).first()
END
    explained slots
    assert_equal "$(cat "$WORK/result")" $'5050\tFalse'
    assert_output --partial $'.map(Point)\n      ran 1'
    refute_output --partial 'not in a worker what it was'
}

@test "a function of an installed package that is all Python is native" {
    require_native
    export PYTHONUSERBASE=$WORK/user
    site=$("$PYTHON" -m site --user-site)
    mkdir -p "$site/filters"
    cat >"$site/filters/__init__.py" <<'END'
import re
STOP, WORD, seen = {"1", "2"}, re.compile(r"\d"), []
class Rule:
    def __init__(self, most): self.most = most
    def holds(self, text): return sum(w in STOP for w in WORD.findall(text)) <= self.most
def keep(text, rule=Rule(1)): return rule.holds(text)
def note(text): seen.append(text)
END
    mount_rddfs
    script installed <<'END'
import filters
sc.range(100, numSlices=1).map(str).filter(filters.keep).count()
END
    explained installed
    assert_equal "$(cat "$WORK/result")" 96
    refute_output --regexp 'python|with call-outs|CPython'

    script changing <<'END'
import filters
sc.range(3, numSlices=1).map(lambda n: (filters.note(n), len(filters.seen))[1])
END
    assert_equal "$(cat "$MNT/changing")" $'1\n2\n3'
}

@test "the steps after a wide flatMap get the same records in a kernel of their own" {
    mount_rddfs
    script wide <<'END'
numbers = sc.range(500, numSlices=1).flatMap(lambda n: range(n, n + 9)).filter(lambda n: n % 3)
numbers.map(lambda n: n * n).collect() == [m * m for n in range(500) for m in range(n, n + 9) if m % 3]
END
    explained wide
    assert_equal "$(cat "$WORK/result")" True
    assert_output --partial 'ran 4500 records'
}

@test "RDDFS_PRINT_FORMS prints each native form" {
    require_native
    echo 'sc.range(3).map(lambda n: n + 41).count()' >"$WORK/plus.py"
    RDDFS_PRINT_FORMS=1 run rddfs-submit "$WORK/plus.py"
    assert_output --partial $'plus.py:1: <lambda>(r1)\n    0  r2 = add r1, 41 fails to 3'
}
