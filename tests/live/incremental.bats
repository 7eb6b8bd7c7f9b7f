#!/usr/bin/env bats
# Nothing is computed twice: what each change costs, in tasks and in bytes parsed.

load ../helpers

# costs TASKS COMMAND...: runs it, and leaves the bytes that it had parsed in $PARSED.
costs() {
    local expected=$1 tasks bytes

    shift
    tasks=$(stat_of partitions_computed) bytes=$(stat_of input_bytes_read)
    "$@" >result
    assert_equal "tasks: $(($(stat_of partitions_computed) - tasks))" "tasks: $expected"
    PARSED=$(($(stat_of input_bytes_read) - bytes))
}

# lines FIRST LAST: each of 1,024 bytes, with its number and that number's last digit.
lines() {
    seq -f '%01023.0f' "$1" "$2"
}

by_digit() {
    script by_digit <<END
pairs = sc.textFile("in.txt").map(lambda line: (line[-1], 1)).reduceByKey(lambda a, b: a + b)
pairs.map(lambda pair: (pair[0], pair[1] * ${1:-1}))
END
}

assert_by_digit() {
    assert_equal "$(sort result)" "$(awk -v scale="${1:-1}" '{ n[substr($0, length)] += scale }
        END { for (digit in n) print digit "\t" n[digit] }' "$SOURCE/in.txt" | sort)"
}

@test "an append parses only the tail, beneath a shuffle and as the partitions grow" {
    lines 1 70000 >"$SOURCE/in.txt"
    mount_rddfs
    by_digit
    script sevens 'sc.textFile("in.txt").filter(lambda line: line.endswith("777"))'
    costs 22 cat "$MNT/by_digit"
    costs 19 cat "$MNT/sevens"
    costs 20 cat "$MNT/sevens.rdd/count"

    lines 70001 71000 >>"$SOURCE/in.txt"
    costs 4 cat "$MNT/by_digit"
    assert_by_digit
    assert_equal "$PARSED" $((1000 * 1024))
    costs 1 cat "$MNT/sevens"
    assert_equal "$PARSED" $((1000 * 1024))
    assert_equal "$(<result)" "$(grep '777$' "$SOURCE/in.txt")"
    costs 2 cat "$MNT/sevens.rdd/count"
    assert_equal "$(<result)" 71

    lines 71001 105000 >>"$SOURCE/in.txt"
    costs 7 cat "$MNT/by_digit"
    assert_by_digit
    assert_equal "$PARSED" $((34000 * 1024))
    costs 3 cat "$MNT/sevens"
    assert_equal "$(<result)" "$(grep '777$' "$SOURCE/in.txt")"
    assert_equal "$PARSED" $((34000 * 1024))
}

@test "a new file in a folder of 365 costs that file, wherever it sorts" {
    mkdir "$SOURCE/days"
    for day in $(seq 365); do
        echo "day $day" >"$SOURCE/days/$day.log"
    done
    mount_rddfs
    script days 'sc.textFile("days").map(str.upper)'
    costs 365 cat "$MNT/days"
    echo "day 0" >"$SOURCE/days/0.log"
    costs 1 cat "$MNT/days"
    assert_equal "$PARSED" 6
    assert_equal "$(sort result)" "$(seq -f 'DAY %g' 0 365 | sort)"
}

@test "editing the last step reuses the shuffle before it" {
    lines 1 100 >"$SOURCE/in.txt"
    mount_rddfs --conf spark.default.parallelism=2
    by_digit
    costs 4 cat "$MNT/by_digit"
    by_digit 3
    costs 2 cat "$MNT/by_digit"
    assert_equal "$PARSED" 0
    assert_by_digit 3
}

@test "a comment, a rename, a touch and an undone edit compute nothing" {
    lines 1 3000 >"$SOURCE/in.txt"
    mount_rddfs
    by_digit
    cat "$MNT/by_digit" >/dev/null

    sed -i '1i # counts by last digit' "$MNT/ctl/by_digit.py"
    costs 0 cat "$MNT/by_digit"
    touch "$SOURCE/in.txt" "$MNT/ctl/by_digit.py"
    costs 0 cat "$MNT/by_digit"
    by_digit 2
    cat "$MNT/by_digit" >/dev/null
    by_digit
    costs 0 cat "$MNT/by_digit"
    mv "$MNT/ctl/by_digit.py" "$MNT/ctl/renamed.py"
    costs 0 cat "$MNT/renamed"
    assert_by_digit
}

@test "scripts share a persisted step and a shuffle" {
    lines 1 100 >"$SOURCE/in.txt"
    mount_rddfs --conf spark.default.parallelism=2
    script odd 'sc.textFile("in.txt").map(int).cache().filter(lambda n: n % 2)'
    script even 'sc.textFile("in.txt").map(int).cache().filter(lambda n: not n % 2)'
    costs 4 cat "$MNT/odd"
    costs 2 cat "$MNT/even"
    assert_equal "$PARSED" 0
    assert_equal "$(<result)" "$(seq 2 2 100)"

    by_digit
    script digits 'sc.rdd("by_digit").keys()'
    cat "$MNT/by_digit" >/dev/null
    costs 2 cat "$MNT/digits"
    assert_equal "$PARSED" 0
}

@test "two readers share one computation" {
    mount_rddfs
    script gated <<'END'
import os, time
def wait(n):
    while not os.path.exists("../go"):
        time.sleep(0.01)
    return n
sc.parallelize([1, 2], 2).map(wait)
END
    cat "$MNT/gated" >one 3>&- &
    local first=$!
    cat "$MNT/gated" >two 3>&- &
    eventually grep -q running "$MNT/sys/jobs"
    touch go
    wait "$first" $!
    assert_equal "$(cat one two)" $'1\n2\n1\n2'
    assert_stat partitions_computed 2
}

@test "mounting again computes nothing, and knows the sizes" {
    lines 1 3000 >"$SOURCE/in.txt"
    mount_rddfs
    by_digit
    script total.csv 'sc.textFile("in.txt").map(lambda line: {"n": int(line)})'
    cat "$MNT/by_digit" "$MNT/total.csv" >before

    remount_rddfs
    # shellcheck disable=SC2012 # only a lister is told a size without computing
    assert_equal "$(ls -l "$MNT/by_digit" "$MNT/total.csv" | awk '{ n += $5 } END { print n }')" \
        "$(wc -c <before)"
    assert_equal "$(status_of total.csv state)" cached
    cat "$MNT/by_digit" "$MNT/total.csv" | cmp - before
    assert_stat partitions_computed 0
}

@test "a second mount uses what the first has written to their cache folder" {
    lines 1 100 >"$SOURCE/in.txt"
    mount_rddfs
    by_digit
    cat "$MNT/by_digit" >/dev/null

    mkdir second
    timeout 20 rddfs "${TEST_OPTIONS[@]}" --ctl "$CTL" --cache-dir "$CACHE" "$SOURCE" second 3>&-
    eventually grep -q 'state: cached' second/by_digit.rdd/status
    MNT=$WORK/second costs 0 cat second/by_digit
    assert_by_digit
    eventually fusermount3 -uq second
}

@test "DISK_ONLY records outlive the memory tier and the mount" {
    lines 1 2000 >"$SOURCE/in.txt"
    mount_rddfs --cache-memory 256K --conf spark.default.parallelism=2
    script kept $'from pyspark import StorageLevel\nsc.textFile("in.txt").persist(StorageLevel.DISK_ONLY)'
    assert_equal "$(cat "$MNT/kept.rdd/count")" 2000
    remount_rddfs --cache-memory 256K --conf spark.default.parallelism=2
    costs 3 cat "$MNT/kept"
    assert_equal "$PARSED" 0
    cmp result "$SOURCE/in.txt"
}

@test "a result larger than both tiers reads correctly, forwards and after a seek" {
    seq 1000000 >"$SOURCE/in.txt"
    mount_rddfs --cache-memory 1M --cache-disk 1M
    script all 'sc.textFile("in.txt", 16)'
    cat "$MNT/all" >result
    cmp result "$SOURCE/in.txt"
    cmp <(tac "$MNT/all") <(tac "$SOURCE/in.txt")
    assert_equal "$(tail -c +3000000 "$MNT/all" | head -c 20)" \
        "$(tail -c +3000000 "$SOURCE/in.txt" | head -c 20)"
    (($(stat_of cache_memory_bytes) <= 1 << 20 && $(stat_of cache_disk_bytes) <= 1 << 20))
}

@test "a small cache does not make a reader redo its shuffle" {
    mount_rddfs --cache-memory 64K --cache-disk 0
    script sorted 'sc.range(200000, numSlices=8).sortBy(lambda n: -n)'
    costs 16 cat "$MNT/sorted"
    cmp result <(seq 199999 -1 0)
}

@test "a handle never gets a mixture of two runs of a script that is not deterministic" {
    mount_rddfs --cache-memory 64K --cache-disk 0
    script dice $'import random\nsc.range(40000, numSlices=4).map(lambda n: "%.9f" % random.random())'
    run /usr/bin/python3 -c '
import os, sys
handle = os.open(sys.argv[1], os.O_RDONLY)
while os.read(handle, 1 << 20):
    pass
os.pread(handle, 100, 0)' "$MNT/dice"
    assert_output --partial 'Stale file handle'
    assert_regex "$(cat "$MNT/dice.rdd/error")" 'not deterministic'
    assert_equal "$(awk 'END { print NR }' < <(cat "$MNT/dice"))" 40000
}

@test "cached partitions of one shuffle are not mixed with those of its rerun" {
    mount_rddfs --cache-memory 400K --cache-disk 0
    script dealt <<'END'
import random
pairs = sc.range(3000, numSlices=2).map(lambda n: (random.random(), (n, "x" * 400)))
pairs.groupByKey(4).flatMap(lambda pair: [value[0] for value in pair[1]])
END
    cat "$MNT/dealt" >/dev/null
    echo 2 >"$MNT/dealt.rdd/drop"
    cat "$MNT/dealt" >result || cat "$MNT/dealt" >result
    cmp <(sort -n result) <(seq 0 2999)
}

@test "rounds of a random experiment are separate, in a run and across equal partitions" {
    mount_rddfs
    script rounds <<'END'
import random
def experiment():
    return sc.parallelize([0, 0], 2).map(lambda _: random.random()).collect()
len(set(experiment() + experiment()))
END
    assert_equal "$(cat "$MNT/rounds")" 4
}
