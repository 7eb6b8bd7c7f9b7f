#!/usr/bin/env bats
# Shuffles, joins, groups and sorts: Python's answers, in bounded memory.

load ../helpers

# agrees CHECK: runs one of shuffle/model.py's checks in memory, then with every path spilling.
agrees() {
    run -0 submit "$ROOT/tests/shuffle/model.py" "$1" 0 12
    assert_output "12 agreed"
    run -0 submit --task-memory 64K "$ROOT/tests/shuffle/model.py" "$1" 12 30
    assert_output "18 agreed"
}

# program [OPTION...]: submits standard input, which finds `sc` ready.
program() {
    cat <(echo 'import pyspark; sc = pyspark.SparkContext.getOrCreate()') - >program.py
    submit "$@" program.py
}

# stays_small EXPRESSION ANSWER: `lines` has 64 MB in one partition, and the worker may hold 4 MiB.
stays_small() {
    [[ -z ${RDDFS_SANITIZER:-} ]] || skip "a sanitizer has memory of its own"
    awk 'BEGIN { for (i = 0; i < 320000; i++) printf "%-200d\n", i * 7919 % 320000 }' >lines
    run -0 program --task-memory 4M --workers 1 <<END
def peak(records):
    count = sum(records)
    status = dict(line.split(":") for line in open("/proc/self/status"))
    yield count, int(status["VmHWM"].split()[0]) < 48 << 10 or status["VmHWM"]

lines = sc.textFile("lines").coalesce(1)
print(*($1).mapPartitions(peak).first())
END
    assert_output "$2 True"
}

@test "reduceByKey agrees with a dict" { agrees reduce; }

@test "combineByKey keeps mutable states and input order" { agrees combine; }

@test "distinct keeps the first of equal records" { agrees distinct; }

@test "a group has its values in input order and can be read twice" { agrees group; }

@test "cogroup gives each key a group for every parent" { agrees cogroup; }

@test "the four joins agree with nested loops" { agrees join; }

@test "partitionBy and repartition place every record once" { agrees place; }

@test "sorts agree with sorted() and keep equal keys together" { agrees sort; }

@test "sum is the interpreter's sum" { agrees sum; }

@test "every NaN is a key of its own, and sorts last" {
    run -0 program --task-memory 64K <<'END'
nans = sc.range(3000, numSlices=3).map(lambda i: (float("nan"), i))
print(nans.reduceByKey(max).count(), nans.groupByKey().count(), nans.join(nans).count())
print(sc.parallelize([2, float("nan"), 1.5, float("inf"), -1], 2).sortBy(lambda x: x).collect())
END
    assert_output $'3000 3000 0\n[-1, 1.5, 2, inf, nan]'
}

@test "a key that is hot on both sides is joined in full" {
    run -0 program --task-memory 64K <<'END'
left = sc.range(1200, numSlices=3).map(lambda i: ("k", i))
right = sc.range(900, numSlices=3).map(lambda i: ("k", i))
print(left.join(right).map(lambda kv: kv[1][0] * kv[1][1]).sum() == sum(range(1200)) * sum(range(900)))
END
    assert_output True
}

@test "any two items are a pair, however deeply they nest" {
    run -0 program <<'END'
import functools
print(sorted(sc.parallelize(["ab", ["a", "c"], {"a": 0, "d": 0}], 1).reduceByKey(max).collect()))
chain = sc.range(300, numSlices=1).map(lambda i: (0, i)).reduceByKey(lambda a, b: (a, b))
print(chain.groupByKey().mapValues(list).collect()
      == [(0, [functools.reduce(lambda a, b: (a, b), range(300))])])
END
    assert_output $'[(\'a\', \'d\')]\nTrue'
}

@test "countByValue lists keys as they were first seen" {
    run -0 program <<<'print(*sc.parallelize("the quick brown fox the end".split(), 2).countByValue())'
    assert_output "the quick brown fox end"
}

@test "a record that is no pair, or has a list for a key, is named with Python's error" {
    printf 'a b\nc d e\n' >words
    run -1 program <<<'sc.textFile("words").map(str.split).groupByKey().count()'
    assert_output --regexp 'ValueError: too many values to unpack.*words, line 2'

    run -1 program <<<'sc.textFile("words").map(lambda line: ([line], 1)).reduceByKey(max, 1).count()'
    assert_output --regexp "TypeError: .*unhashable type: 'list'.*words, line "
}

@test "keys without an order fail as in Python, even from different partitions" {
    run -1 program <<<'sc.parallelize([1, "a"], 2).sortBy(lambda x: x).collect()'
    assert_output --partial "TypeError: '<' not supported between instances of"
}

@test "a sort compares no more of a key than Python would" {
    run -0 program <<'END'
print(sc.parallelize([None], 3).sortBy(lambda x: x).collect())
print([i for i, _ in sc.range(6, 0, -1, 3).map(lambda i: (i, object())).sortBy(lambda x: x).collect()])
END
    assert_output $'[None]\n[1, 2, 3, 4, 5, 6]'
}

@test "a sort's partitions are about even, for few records and for many" {
    run -0 program <<'END'
def sizes(count):
    return sc.range(count, numSlices=3).sortBy(lambda i: i * 7919 % count, False, 4).glom().map(len)

print(sizes(8).collect(), all(23_000 < size < 27_000 for size in sizes(100_000).collect()))
END
    assert_output "[2, 2, 2, 2] True"
}

@test "shuffles past the task's memory spill, and give the same bytes when rebuilt" {
    seq 200000 >"$SOURCE/numbers"
    mount_rddfs --task-memory 256K --cache-disk 0
    script sorted 'sc.textFile("numbers").sortBy(lambda line: line)'
    script sums 'sc.textFile("numbers").map(lambda n: (int(n) % 50000, 1 / int(n))).reduceByKey(lambda a, b: a + b)'

    LC_ALL=C sort "$SOURCE/numbers" | cmp - "$MNT/sorted"
    cp "$MNT/sums" first
    (($(stat_of spill_bytes) > 0))

    remount_rddfs --task-memory 256K --cache-disk 0 --no-native --workers 1
    cmp first "$MNT/sums"
    assert_stat partitions_computed 4
}

@test "a sort stays within the task's memory" {
    stays_small 'lines.sortBy(lambda line: line).map(lambda line: 1)' 320000
}

@test "a group under one key stays within the task's memory" {
    stays_small 'lines.groupBy(lambda line: 0).mapPartitions(lambda groups: (1 for _, group in groups for _ in group))' 320000
}

@test "a join under one key stays within the task's memory" {
    stays_small 'sc.parallelize([(0, 1)], 1).join(lines.keyBy(lambda line: 0), 1).map(lambda kv: kv[1][0])' 320000
}

@test "distinct records stay within the task's memory" {
    stays_small 'lines.distinct().map(lambda line: 1)' 320000
}

@test "states that are Python objects stay within the task's memory" {
    stays_small 'lines.keyBy(lambda line: line[:4]).aggregateByKey(set(), lambda s, line: s.add(line) or s, set.union).map(lambda kv: len(kv[1]))' 320000
}
