#!/usr/bin/env bats
# Users' functions in CPython: what passes between them, how they fail, and what they depend on.

load ../helpers

# fails NAME WORDS...: reading is an error, and `error` has each of the words.
fails() {
    local words

    run cat "$MNT/$1"
    assert_failure
    run cat "$MNT/$1.rdd/error"
    for words in "${@:2}"; do
        assert_output --partial "$words"
    done
    refute_output --partial "rddfs/"
}

@test "an exception names the script's line and the input's file, line and text" {
    mkdir "$SOURCE/numbers"
    seq 1000 >"$SOURCE/numbers/a"
    { seq 700 && echo seven && seq 5; } >"$SOURCE/numbers/b"
    mount_rddfs

    local index=0 steps
    for steps in 'map(lambda line: int(line) + 1)' 'map(int)' 'coalesce(1).map(int)' \
        'map(lambda line: eval("line")).flatMap(lambda line: [line, line]).map(int)' \
        'mapPartitions(lambda lines: (int(line) for line in lines))' \
        'mapPartitions(lambda lines: lines).map(int).map(lambda n: (n, 1)).reduceByKey(max)'; do
        script "bad$((++index))" "lines = sc.textFile('numbers')"$'\n'"lines.$steps"
        fails "bad$index" ValueError "bad$index.py:2" "numbers/b, line 701: seven"
    done
}

@test "StopIteration and exit in a function are errors, and not the end of the data" {
    mount_rddfs
    script stops 'sc.range(9).map(lambda n: next(iter([n][:5 - n]))).mapPartitions(list)'
    fails stops StopIteration
    script exits 'import sys; sc.range(9).map(lambda n: n < 5 or sys.exit(0))'
    fails exits SystemExit
    assert_stat task_retries 0
}

@test "a record that cannot be sorted or stored names its step's line" {
    mount_rddfs
    script unsorted $'mixed = sc.parallelize([1, "a"], 1)\nmixed.sortBy(lambda item: item)'
    fails unsorted TypeError unsorted.py:2
    script unstored $'import re\nsc.parallelize(["a"]).map(re.compile("a").match).cache()'
    fails unstored "cannot pickle" unstored.py:2
}

@test "a partition function cannot hide its input's failure" {
    mount_rddfs
    script hides <<'END'
def forgiving(numbers):
    try:
        yield from numbers
    except:
        pass

sc.range(9).map(lambda n: 1 // (n - 5)).mapPartitions(forgiving)
END
    fails hides ZeroDivisionError hides.py:7
}

@test "take stops before a record that would fail" {
    mount_rddfs
    script early 'sc.range(0, 9, 1, 1).map(lambda n: eval("6 // (3 - n)")).take(3)'
    assert_equal "$(<"$MNT/early")" $'2\n3\n6'
}

@test "objects pass between steps untouched, and a reused one is written as it was" {
    mount_rddfs
    script objects <<'END'
import threading

def growing(pairs):
    seen = []
    for lock, number in pairs:
        seen.append(number)
        yield seen

locked = sc.parallelize([0, 1, 2, 3, 4], 1).map(lambda n: (threading.Lock(), eval("n")))
locked.filter(lambda pair: pair[1] != 2).mapPartitions(growing)
END
    assert_equal "$(<"$MNT/objects")" $'0\n0\t1\n0\t1\t3\n0\t1\t3\t4'
    assert_stat records_python 5
    assert_stat records_native 0
}

@test "only the records that a kernel cannot do are counted as Python's" {
    require_native
    mount_rddfs
    script mixed 'sc.parallelize([1, 2**62, 3], 1).map(lambda n: n * 4)'
    assert_equal "$(<"$MNT/mixed")" $'4\n18446744073709551616\n12'
    assert_stat partitions_computed 1
    assert_stat records_python 1
    assert_stat records_native 2
}

@test "a stage may have a thousand steps of each kind" {
    mount_rddfs
    script long <<'END'
import fractions
numbers = sc.range(0, 3, 1, 1)
for step in range(1000):
    numbers = numbers.map(lambda n: n + 1)
for step in range(1000):
    numbers = numbers.flatMap(lambda n: [fractions.Fraction(n) + 1])
for step in range(1000):
    numbers = numbers.mapPartitions(lambda part: (n + 1 for n in part))
numbers
END
    assert_equal "$(<"$MNT/long")" $'3000\n3001\n3002'
}

@test "the first records arrive while a function is stuck on a later one" {
    mount_rddfs
    script stuck 'import time; sc.range(0, 9, 1, 1).map(lambda n: time.sleep(600 * (n > 4)) or n)'
    run timeout 10 head -5 "$MNT/stuck"
    assert_output "$(seq 0 4)"
}

@test "a child that a function forks adds nothing to the result, and is not left behind" {
    mount_rddfs
    script forks <<END
import os, subprocess, sys

def fork(number):
    stray = subprocess.Popen(["sleep", "600"], start_new_session=True)
    print(stray.pid, file=open("$WORK/strays", "a"), flush=True)
    print("no newline", end="")
    if os.fork():
        os.wait()
    return number

sc.range(0, 3, 1, 1).map(fork)
END
    assert_equal "$(<"$MNT/forks")" $'0\n1\n2'
    grep -q "no newline" "$MNT/forks.rdd/log"
    assert_equal "$(wc -l <strays)" 3

    local pid
    # shellcheck disable=SC2046 # one word for each worker
    kill -KILL $(stat_of worker_pids)
    while read -r pid; do
        eventually has_ended "$pid"
    done <strays
}

@test "a result follows the files, folders and databases that its functions read" {
    mkdir "$SOURCE/folder"
    mount_rddfs
    script reads <<'END'
import contextlib, os, sqlite3

def look(_):
    with contextlib.suppress(FileNotFoundError):
        yield open("side").read()
    yield from os.listdir("folder")
    with contextlib.suppress(sqlite3.Error):
        yield from sqlite3.connect("file:base?mode=ro", uri=True).execute("select * from t")

sc.range(0, 1, 1, 1).flatMap(look)
END
    assert_equal "$(<"$MNT/reads")" ""
    printf one >"$SOURCE/side"
    assert_equal "$(<"$MNT/reads")" one
    touch "$SOURCE/folder/two"
    assert_equal "$(<"$MNT/reads")" $'one\ntwo'
    /usr/bin/python3 -c 'import sqlite3, sys
sqlite3.connect(sys.argv[1]).execute("create table t as select 3")' "$SOURCE/base"
    assert_equal "$(<"$MNT/reads")" $'one\ntwo\n3'

    local computed
    computed=$(stat_of partitions_computed)
    assert_equal "$(<"$MNT/reads")" $'one\ntwo\n3'
    assert_stat partitions_computed "$computed"
}

@test "a script follows a module that was missing, but not other scripts or its own scratch files" {
    mount_rddfs
    script optional <<END
import tempfile
open("$WORK/runs", "a").write("run\n")
with tempfile.TemporaryDirectory() as folder:
    open(folder + "/note", "w").write("plain")
    word = open(folder + "/note").read()
try:
    from _extra import word
except ImportError:
    pass
print(word)
END
    assert_equal "$(<"$MNT/optional")" plain
    script other 'print(1)'
    assert_equal "$(<"$MNT/optional")" plain
    assert_equal "$(wc -l <runs)" 1

    script _extra 'word = "extra"'
    assert_equal "$(<"$MNT/optional")" extra
    script _extra 'word = "later"'
    assert_equal "$(<"$MNT/optional")" later
}

@test "a result follows an installed package, and the source behind a compiled file" {
    /usr/bin/python3 -m venv --without-pip venv
    local site=(venv/lib/python*/site-packages)
    echo 'word = "old"' | tee "${site[0]}/package.py" >"$SOURCE/plugin.py"
    /usr/bin/python3 -m py_compile "$SOURCE/plugin.py"
    mount_rddfs --python "$WORK/venv/bin/python"
    script words <<'END'
def words(_):
    import importlib.util, package
    spec = importlib.util.spec_from_file_location("plugin", "plugin.py")
    plugin = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(plugin)
    return package.word, plugin.word

sc.parallelize([0], 1).map(words)
END
    assert_equal "$(<"$MNT/words")" $'old\told'
    echo 'word = "newer"' >"${site[0]}/package.py"
    assert_equal "$(<"$MNT/words")" $'newer\told'
    echo 'word = "newest"' >"$SOURCE/plugin.py"
    assert_equal "$(<"$MNT/words")" $'newer\tnewest'
}

@test "a range's numbers are Python's, and each counts as a record" {
    cat >program.py <<'END'
for bounds in (0, 0), (700, -9, -3), (2**62 - 9, 2**62 - 1), (2**63 - 2, 2**63 + 2), (0, 5, 2**70):
    assert sc.range(*bounds, numSlices=3).collect() == list(range(*bounds)), bounds
assert sc.range(10**30).take(2) == sc.range(10**18).take(2) == [0, 1]
END
    submit program.py

    mount_rddfs
    script opaque 'sc.range(5000).map(lambda n: eval("n"))'
    cat "$MNT/opaque" >/dev/null
    assert_stat records_python 5000
    assert_stat records_native 0
}
