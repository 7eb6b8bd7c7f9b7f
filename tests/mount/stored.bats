#!/usr/bin/env bats
# Steps are stored without being asked: when, at what cost, and what `explain` says of it.

load ../helpers

# hits FIRST LAST: about 60 bytes each.
hits() {
    awk -v first="$1" -v last="$2" 'BEGIN { for (n = first; n <= last; n++)
        printf "%d %d /a/rather/long/path/to/the/page/numbered/%d\n", n, n % 50 ? 200 : 500, n % 9 }'
}

PARSE='
def parse(line):
    n, status, url = line.split()
    return {"n": int(n), "status": int(status), "url": url}
'

# with_base [OPTION...]: 40,000 hits in three blocks, and a parser.
with_base() {
    hits 1 40000 >"$SOURCE/a.log"
    mount_rddfs --conf spark.default.parallelism=2 "$@"
    script base "$PARSE"'sc.textFile("a.log*").map(parse)'
}

# ask EXPRESSION: a new question. Leaves its answer in $output, and the bytes that it parsed in $PARSED.
ask() {
    local before

    before=$(stat_of input_bytes_read)
    script "q$((++ASKED))" "base = sc.rdd('base')"$'\n'"$1"
    run cat "$MNT/q$ASKED"
    PARSED=$(($(stat_of input_bytes_read) - before))
}

parses() {
    local expected=$1 before

    shift
    before=$(stat_of input_bytes_read)
    run cat "$@"
    assert_equal "parsed $(($(stat_of input_bytes_read) - before))" "parsed $expected"
}

size_of() {
    stat -c %s "$SOURCE/$1"
}

@test "a dataset that another builds on is parsed once, and outlasts the mount" {
    with_base
    ask 'base.filter(lambda hit: hit["status"] == 500).count()'
    assert_output 800
    assert_equal "$PARSED" "$(size_of a.log)"
    ask 'base.map(lambda hit: hit["n"]).sum()'
    assert_equal "$output $PARSED" "800020000 0"
    parses 0 "$MNT/base.rdd/count"
    assert_equal "$(status_of base state)" cached
    assert_regex "$(cat "$MNT/q2.rdd/explain")" \
        'map  2 partitions, stored, .*stored, since another dataset builds on it: [0-9.]+ KiB in 3 of 3 blocks'

    remount_rddfs --conf spark.default.parallelism=2
    ask 'base.map(lambda hit: hit["url"]).distinct().count()'
    assert_equal "$output $PARSED" "9 0"
}

@test "damage anywhere in a stored block on the disk costs only its parsing, and only once" {
    with_base
    ask 'base.count()'
    local size place entry
    for place in 'size / 2' 'size - 9' 70 'FIRST' 'FIRST + 8' 'FIRST + 40'; do
        unmount_rddfs
        entry=$(find "$CACHE"/v*/entries -type f -printf '%s %p\n' | sort -n | tail -1)
        size=${entry%% *} entry=${entry#* }
        ((size > 65536))
        # shellcheck disable=SC2034 # the places use it
        FIRST=$((64 + $(od -An -j32 -N8 -tu8 "$entry")))
        printf '\1\2\3' | dd of="$entry" bs=1 seek=$((place)) conv=notrunc status=none
        mount_rddfs --conf spark.default.parallelism=2

        for _ in 1 2 3; do
            ask "base.map(lambda hit, _=$ASKED: hit['n'] + hit['status'] + len(hit['url'])).sum()"
            assert_output 809940000
        done
        assert_equal "$place: $PARSED" "$place: 0"
    done
}

@test "a shell dataset and a function of partitions read what is stored, and see partitions" {
    with_base
    echo $'# from: rdd:base\nwc -l' >"$MNT/ctl/lines.rdd.sh"
    assert_equal "$(cat "$MNT/lines")" 40000
    ask 'base.glom().map(len)'
    assert_equal "$PARSED" 0
    assert_output "$(script plain 'sc.textFile("a.log").glom().map(len)' && cat "$MNT/plain")"
}

@test "an append or a rotation costs a new question only what is new" {
    with_base
    ask 'base.count()'
    for round in 1 2; do
        hits 1 10 >>"$SOURCE/a.log"
        ask "base.map(lambda hit: $round).sum()"
        assert_equal "$output $PARSED" "$((round * (40000 + round * 10))) $(hits 1 10 | wc -c)"
    done

    gzip -1 "$SOURCE/a.log"
    hits 1 3 >"$SOURCE/a.log"
    ask 'base.map(lambda hit: 3).sum()'
    assert_equal "$output $PARSED" "120069 $(size_of a.log)"
}

@test "head computes no more for storing, and a partition that is cut short is not stored" {
    mount_rddfs
    script base $'import itertools\nsc.parallelize([0], 1).flatMap(lambda _: itertools.count())'
    script odd 'sc.rdd("base").filter(lambda n: n % 2)'
    assert_equal "$(head -n 2 "$MNT/odd")" $'1\n3'
    ask 'base.take(2)'
    assert_output $'0\n1'
    assert_stat stored_blocks_written 0
}

@test "a small result that has been read is there to count and to build on, and a large one is not" {
    hits 1 40000 >"$SOURCE/a.log"
    seq 600000 >"$SOURCE/many"
    mount_rddfs --conf spark.default.parallelism=2
    script base 'sc.textFile("a.log").filter(lambda line: " 500 " in line)'
    cat "$MNT/base" >/dev/null
    parses 0 "$MNT/base.rdd/count"
    assert_output 800
    ask 'base.map(len).max()'
    assert_equal "$PARSED" 0

    written=$(stat_of stored_blocks_written)
    script large 'sc.textFile("many").map(lambda line: line + "!")'
    cat "$MNT/large" >/dev/null
    assert_stat stored_blocks_written "$written"
    assert_regex "$(cat "$MNT/large.rdd/explain")" 'not stored, since it is large'
}

@test "editing the last line stops repeating the first" {
    hits 1 40000 >"$SOURCE/a.log"
    mount_rddfs --conf spark.default.parallelism=2
    for field in n:1 status:1 url:0; do
        script edited "$PARSE"'len(sc.textFile("a.log").map(parse).map(lambda hit: hit["'"${field%:*}"'"]).countByValue())'
        parses $((${field#*:} * $(size_of a.log))) "$MNT/edited"
        [[ $field != n:1 ]] || assert_stat stored_blocks_written 0
    done
    assert_output 9
    assert_regex "$(cat "$MNT/edited.rdd/explain")" 'since it was computed for two different results'
}

@test "the text of a compressed file is decompressed once, unless --no-store" {
    hits 1 60000 | gzip -1 >"$SOURCE/a.gz"
    for options in "1" "2 --no-store"; do
        # shellcheck disable=SC2086 # there may be none
        CACHE=$WORK/cache${options:0:1} mount_rddfs --conf spark.default.parallelism=2 ${options:1}
        for word in 777 888; do
            script "with$word" "sc.textFile('a.gz').filter(lambda line: '$word ' in line)"
            cmp "$MNT/with$word" <(hits 1 60000 | grep "$word ")
        done
        assert_stat bytes_decompressed $((${options:0:1} * $(hits 1 60000 | wc -c)))
        unmount_rddfs
    done
}

@test "NONE in persist, drop and --no-store each have the input read again" {
    with_base
    ask 'base.count()'
    echo 1 >"$MNT/base.rdd/drop"
    ask 'base.map(lambda hit: 1).sum()'
    ((PARSED > 0 && PARSED < $(size_of a.log)))

    echo NONE >"$MNT/base.rdd/persist"
    for n in 2 3; do
        ask "base.map(lambda hit: $n).sum()"
        assert_equal "$PARSED" "$(size_of a.log)"
    done
    assert_regex "$(cat "$MNT/base.rdd/explain")" 'not stored, since its level is NONE'

    remount_rddfs --conf spark.default.parallelism=2
    script base "from pyspark import StorageLevel$PARSE"'sc.textFile("a.log").map(parse).persist(StorageLevel.NONE)'
    ask 'base.count()'
    assert_stat stored_blocks_written 0

    remount_rddfs --conf spark.default.parallelism=2 --no-store
    script base "$PARSE"'sc.textFile("a.log").map(parse)'
    ask 'base.count()'
    assert_stat stored_blocks_written 0
}

@test "what is stored follows its side files, and keeps its warnings and accumulators" {
    { hits 1 40000 && printf '0 200 /\xff\n'; } >"$SOURCE/a.log"
    echo 200 >"$SOURCE/wanted"
    mount_rddfs --conf spark.default.parallelism=2
    script base 'sc.textFile("a.log").flatMap(lambda line: line.split()[1:2]).mapPartitions(
    lambda all: filter(open("wanted").read().strip().__eq__, all))'
    ask 'base.count()'
    ask 'base.distinct()'
    assert_equal "$output $PARSED" "200 0"
    assert_regex "$(cat "$MNT/q2.rdd/log")" 'a.log, line 40001: '
    echo 500 >"$SOURCE/wanted"
    ask 'base.map(int).max()'
    assert_output 500

    script counted <<'END'
parsed, asked = sc.accumulator(0), sc.accumulator(0)
lines = sc.textFile("a.log").map(lambda line: parsed.add(1) or line[:1])
lines.count()
lines.map(lambda digit: asked.add(1)).count()
lines.distinct().count()
[parsed.value, asked.value]
END
    before=$(cat "$MNT/counted")
    assert_regex "$(cat "$MNT/counted.rdd/explain")" 'stored, since it was computed'
    CACHE=$WORK/empty remount_rddfs --conf spark.default.parallelism=2 --no-store
    assert_equal "$before" "$(cat "$MNT/counted")"
}

@test "a function that reads the clock does not have the steps before it run again" {
    with_base
    recent='.filter(lambda hit: hit["n"] + time.time() % 1 < 3).count()'
    script own $'import time\nsc.expire(0)'"${PARSE/int(n)/eval(n) + 0}"'sc.textFile("a.log").map(parse)'"$recent"
    script built $'import time\nsc.expire(0)\nsc.rdd("base")'"$recent"
    for name in own built; do
        cat "$MNT/$name" "$MNT/$name" >/dev/null
        parses 0 "$MNT/$name"
        assert_output 2
    done
    assert_regex "$(cat "$MNT/own.rdd/explain")" 'stored, since the steps after it expire'
}

@test "a later question's error names the first line at fault" {
    with_base
    ask 'base.count()'
    ask 'base.map(lambda hit: (1 // (hit["n"] % 19000), 1)).reduceByKey(max)'
    assert_failure
    assert_regex "$(cat "$MNT/q2.rdd/error")" 'ZeroDivisionError.*in a.log, line 19000: 19000 500 '
}

@test "mere lines are not stored, and storing stays within a small cache" {
    with_base --cache-memory 128K --cache-disk 128K
    for n in 1 2; do
        ask "base.map(lambda hit: hit['n'] * $n).sum()"
        assert_output $((n * 800020000))
    done
    (($(stat_of cache_memory_bytes) <= 128 << 10 && $(stat_of cache_disk_bytes) <= 128 << 10))

    written=$(stat_of stored_blocks_written)
    script base 'sc.textFile("a.log")'
    ask 'base.map(len).max()'
    assert_stat stored_blocks_written "$written"
}
