#!/usr/bin/env bats
# Which value of a script becomes its dataset, and what one script's records are to another.

load ../helpers

setup() {
    make_folders
    mount_rddfs
}

# gives EXPECTED SCRIPT [NAME]: compares bytes; both texts take printf's escapes.
gives() {
    local name=${3:-result}

    script "$name" "$(printf '%b' "$2")"
    cat "$MNT/$name" >actual || fail "$(<"$MNT/$name.rdd/error")"
    diff <(printf '%b' "$1") actual
}

# fails_with TEXT SCRIPT
fails_with() {
    script result "$(printf '%b' "$2")"
    run ! cat "$MNT/result"
    run cat "$MNT/result.rdd/error"
    assert_output --partial "$1"
}

@test "the last statement's RDD comes first" {
    gives '0\n1\n' 'print("no")\nsc.range(5).saveAsTextFile("out")\nsc.range(2)'
    gives '0\n' 'a = b = sc.range(1)'
    gives '0\n0\n' 'a = sc.range(1)\na += a'
    gives '1\n' 'a: object = sc.range(1, 2)'
    gives '2\n' 'if __name__ == "__main__":\n    a = 2\n    sc.range(a, 3).cache()'
}

@test "then the one saved RDD, rendered with str, and nothing is written" {
    gives "(0, 'a,b')\n" 'print("no")\nsc.parallelize([(0, "a,b")]).saveAsTextFile("out")\n5'
    gives '0,"x"\n' 'sc.parallelize(["0,\\"x\\""]).saveAsTextFile("out")' saved.csv
    assert [ ! -e "$SOURCE/out" ]
}

@test "then what was printed, byte for byte" {
    gives 'a\tb\r\n\n\xff' 'import os\nprint("a\\tb\\r\\n", flush=True)\nos.write(1, b"\\xff")'
    gives 'a,"b"\n' 'print("a,\\"b\\"")' printed.csv
    gives '{"a": 1}\n' 'print("{\\"a\\": 1}")' printed.jsonl
    gives '3\n' 'a = sc.range(3).cache()\nprint(a.count())\na.unpersist()'
    gives 'early\nlate\n' 'import atexit, sys\natexit.register(print, "late")\nprint("early")\nsys.exit(0)'
}

@test "printed text is compressed if the name says so, and is not already" {
    script plain.gz 'print("a", end="")'
    script packed.gz $'import gzip, sys\nsys.stdout.buffer.write(gzip.compress(b"b"))'
    assert_equal "$(zcat "$MNT"/{plain,packed}.gz)" ab
    gives '\x89PNG' 'import sys\nsys.stdout.buffer.write(b"\\x89PNG")' picture.png
}

@test "what an action gives outranks what was printed, but not by chance" {
    gives '2\n1\n' 'print("loading")\nsc.range(3).top(2)'
    assert grep -q loading "$MNT/result.rdd/log"
    gives '3\n' 'def total():\n    print("loading", end="")\n    return sc.range(3).count()\ntotal()'
    gives '6\n' 'n = sc.range(3).count()\nprint("done")\n2 * n'
    gives '' 'print("loading")\nsc.range(0).collect()'

    gives '3' 'import sys\nsys.stdout.write(str(sc.range(3).count()))'
    gives '0\n1\n' '[print(n) for n in sc.range(2).collect()]'
    gives '3\n' 'def main():\n    print(sc.range(3).count())\n    return 0\nmain()'
    gives 'a\n' 'import pyspark\nsc = pyspark.SparkContext()\nprint("a")\nsc.range(3).count()'
}

@test "a saved dataset has its records downstream, and a printed one has text" {
    gives '(1, 2)\n' 'sc.parallelize([(1, 2)]).saveAsTextFile("out")' saved.csv
    gives '3\n' 'sc.rdd("saved.csv").map(sum)'
    gives 'a,b\n' 'print("a,b")' printed.csv
    gives '["a", "b"]\n' 'sc.rdd("printed.csv").map(lambda line: line.split(","))' split.jsonl

    gives '0\n1\n2\n' 'sc.range(3).saveAsTextFile("out")'
    assert_equal "$(<"$MNT/result.rdd/sum")" 3
    assert_equal "$(<"$MNT/saved.csv.rdd/take/1")" '(1, 2)'
}

@test "then the last expression's value" {
    gives '1\n2\t3\n' '[1, (2, 3)]'
    gives 'a\nb\nc\n' '{"c", "a", "b"}'
    gives 'b\t2\na\t1\n' 'sc.parallelize("bab").countByValue()'
    gives '1\t2\n' '1, 2'
    gives '0\n' 'sc.range(0).count()'
    gives '' '[]'
}

@test "a script without a result says how to give one" {
    fails_with 'end it with an RDD' 'total = sc.range(3).sum()'
    fails_with 'goes to log' 'sc.range(3).foreach(print)'
    fails_with 'ends with a method, which cannot be its result: call it' 'sc.range(3).count'
    fails_with 'ends with a generator' '(n for n in range(3))'
    fails_with 'saves 2 RDDs' 'for n in 1, 2: sc.range(n).saveAsTextFile(str(n))'
    fails_with 'SystemExit: 3' 'print("half")\nraise SystemExit(3)'
    fails_with 'result.py:1' 'lines = sc.textFile("missing")\nlines.map(len)'
}

@test "each operator that was written is one step of the lineage" {
    script steps 'sc.range(4).keyBy(str).subtractByKey(sc.emptyRDD()).sortByKey().zipWithIndex()'
    run ls "$MNT/steps.rdd/lineage"
    assert_output "$(printf '%s\n' 1-range 2-keyBy 3-emptyRDD 4-subtractByKey 5-sortByKey \
        6-zipWithIndex)"
}

@test "a script's class is one class downstream, and in the cache of an earlier mount" {
    script points <<'END'
import dataclasses, pyspark
@dataclasses.dataclass(frozen=True)
class Point:
    x: int
sc.range(6, numSlices=3).map(lambda n: Point(n % 2)).persist(pyspark.StorageLevel.DISK_ONLY)
END
    gives '0\n1\n' 'sc.rdd("points").distinct().map(lambda point: point.x).sortBy(abs)'
    remount_rddfs
    gives '1\t6\n' 'found = sc.rdd("points").collect()\nlen(set(map(type, found))), len(found)'
    assert [ "$(stat_of cache_hits)" -gt 0 ]
}

@test "renaming variables computes nothing, and editing an imported module does" {
    script _rate 'RATE = 2'
    gives '0\n2\n' 'import _rate\ndef f(n): return n * _rate.RATE\nsc.range(2).map(f)'
    computed=$(stat_of partitions_computed)
    script _rate $'# a comment\nRATE = 2'
    gives '0\n2\n' '# why\nimport _rate as r\ndef g(m): return m * r.RATE\nsc.range(2).map(g)'
    assert_stat partitions_computed "$computed"
    script _rate 'RATE = 3'
    assert_equal "$(<"$MNT/result")" $'0\n3'
}

@test "accumulator updates come with cached partitions" {
    start='seen = sc.accumulator(0)
sc.range(9, numSlices=3).map(lambda n: seen.add(n) or (n % 2, n)).groupByKey().count()'
    gives '36\n' "$start\nseen.value"
    computed=$(stat_of partitions_computed)
    gives '72\n' "$start\n2 * seen.value"
    assert [ "$(stat_of partitions_computed)" -lt $((2 * computed - 2)) ]
}

@test "persisting another script's dataset leaves that script's level alone" {
    script first 'sc.range(2)'
    gives '0\n1\n' 'sc.rdd("first").cache()'
    assert_equal "$(<"$MNT/first.rdd/persist") $(<"$MNT/result.rdd/persist")" 'NONE MEMORY_ONLY'
}
