#!/usr/bin/env bats
# The mount keeps to the memory and the workers that it was given.

load ../helpers

mount_small() {
    mount_rddfs --workers 2 --cache-memory 16M --cache-disk 16M
}

# The daemon's anonymous resident memory and the unnamed files that it holds, in MiB.
held() {
    {
        awk '/^RssAnon/ { print $2 * 1024 }' "/proc/$DAEMON_PID/status"
        find "/proc/$DAEMON_PID/fd" -lname '* (deleted)' -exec stat -L -c %s {} + 2>/dev/null
    } | awk '{ sum += $1 } END { print int(sum / 2^20) }'
}

assert_holds_under() {
    [[ -n ${RDDFS_SANITIZER:-} ]] || assert [ "$(held)" -lt "$1" ]
}

count_workers() {
    stat_of worker_pids | wc -w
}

# stall NAME: reads into a pipe that nobody empties, but for descriptor 5.
stall() {
    mkfifo pipe
    cat "$MNT/$1" >pipe 3>&- &
    READER=$!
    exec 5<pipe
}

is_at_rest() {
    stat_is tasks_running 0 && stat_is tasks_paused "$1"
}

@test "tasks wait for a reader who has stopped, leave their places, and end with it" {
    mount_small
    script endless 'sc.range(10 ** 12, numSlices=2).map(lambda n: str(n) * 20)'
    script short 'sc.range(3)'
    stall endless
    head -c 100000 <&5 >/dev/null

    eventually is_at_rest 2
    assert_holds_under 100
    assert_equal "$(<"$MNT/short")" "$(seq 0 2)"

    kill "$READER"
    eventually is_at_rest 0
    assert_holds_under 20
}

@test "large partitions after small ones are paused too, and go on through a worker's death" {
    mount_small
    script growing <<'END'
def lines(n):
    return (f"{n} {k}".ljust(9999) for k in range(1 if n < 3 else 4000 if n == 3 else 200))
sc.range(40, numSlices=40).flatMap(lines)
END
    stall growing
    for _ in 0 1 2 3; do read -r <&5; done

    eventually is_at_rest 2
    assert [ "$(stat_of partitions_computed)" -le 7 ]
    # shellcheck disable=SC2046 # one word for each worker
    kill -KILL $(stat_of worker_pids)
    awk '{ print $1, $2 }' <&5 >result
    cmp result <(seq -f '3 %g' 3999 && printf '%s\n' {4..39}\ {0..199})
}

@test "a new attempt that differs only in what was read and let go is refused" {
    mount_small
    script endless <<'END'
import os
sc.range(10 ** 12, numSlices=1).map(lambda n: str(n or os.getpid()).ljust(9999))
END
    stall endless
    head -c 80M <&5 >/dev/null
    eventually is_at_rest 1
    kill -KILL "$(stat_of worker_pids)"
    assert [ "$(head -c 200M <&5 | wc -c)" -lt $((200 << 20)) ]
    grep -q 'not deterministic' "$MNT/endless.rdd/error"
}

@test "a partition that never ends goes on after its worker's death" {
    mount_small
    script endless 'sc.range(10 ** 12, numSlices=1).map(lambda n: str(n).ljust(9999))'
    stall endless
    eventually is_at_rest 1
    kill -KILL "$(stat_of worker_pids)"
    assert_equal "$(awk 'NR == 8000 { print $1; exit }' <&5)" 7999
    assert_stat task_retries 1
    kill "$READER"
}

@test "stuck tasks of many readers take three places a worker, and a short job gets its turn" {
    local readers=() n

    mount_small
    for n in {1..24}; do
        script "stuck$n" "import time; sc.parallelize([$n], 1).map(lambda n: time.sleep(600))"
        cat "$MNT/stuck$n" 3>&- &
        readers+=($!)
    done
    script short 'sc.range(9, numSlices=3).map(lambda n: (0, n)).reduceByKey(max).values()'
    eventually stat_is tasks_running 6
    eventually has_jobs 24

    assert_equal "$(timeout 60 cat "$MNT/short")" 8
    for _ in {1..20}; do
        assert [ "$(stat_of tasks_running)" -le 6 ]
        assert [ "$(count_workers)" -le 6 ]
    done
    kill "${readers[@]}"
    eventually stat_is tasks_running 0
    assert_stat task_retries 0
}

has_jobs() {
    (($(grep -c $'^running\t.*\t0\t1\t' "$MNT/sys/jobs") == $1))
}

@test "a task that is longer than a turn still ends beside stuck ones" {
    local readers=() n

    mount_rddfs --workers 1
    for n in 1 2 3; do
        script "stuck$n" "import time; sc.parallelize([$n], 1).map(lambda n: time.sleep(600))"
        cat "$MNT/stuck$n" 3>&- &
        readers+=($!)
    done
    eventually stat_is tasks_running 3
    script slow 'import time; sc.parallelize([7], 1).map(lambda n: time.sleep(0.8) or n)'
    assert_equal "$(timeout 60 cat "$MNT/slow")" 7
    kill "${readers[@]}"
}

@test "children/ waits for a script that is slow to name its parent" {
    mount_small
    script base 'sc.range(3)'
    script late $'import time\ntime.sleep(2.5)\nsc.rdd("base")'
    assert_equal "$(ls "$MNT/base.rdd/children")" late
}

@test "idle versions' broadcasts and literals count against the cache, and are evicted" {
    local n size=$((48 << 20))

    mount_small
    for n in 1 2; do
        script "shared$n" "b = sc.broadcast(b'$n' * $size); sc.range(2).map(lambda _: len(b.value) + $n)"
        script "literal$n" "sc.parallelize([b'$n' * (1 << 20)] * 6, 6).map(len).sum()"
        assert_equal "$(cat "$MNT/literal$n" "$MNT/shared$n" | xargs)" \
            "6291456 $((size + n)) $((size + n))"
    done
    assert_holds_under 120
    assert [ "$(stat_of cache_memory_bytes)" -ge $((6 << 20)) ]

    local computed
    computed=$(stat_of partitions_computed)
    assert_equal "$(<"$MNT/shared1")" "$((size + 1))"$'\n'"$((size + 1))"
    assert_stat partitions_computed "$computed"
}

@test "an evicted version keeps its failure and the names of its steps" {
    mount_small
    script large 'b = sc.broadcast(bytes(9 << 20)); sc.range(1).map(lambda _: 1 // b.value[0])'
    script other 'sc.parallelize([bytes(9 << 20)]).count()'
    run -1 cat "$MNT/large"
    local step
    step=$(realpath "$MNT"/large.rdd/lineage/1-*)

    assert_equal "$(<"$MNT/other")" 1
    assert_equal "$(<"$step/data")" 0
    grep -q ZeroDivisionError "$MNT/large.rdd/error"
}

@test "a version that was followed is evicted apart from the plain one" {
    seq 2 >"$SOURCE/log"
    mount_small
    script large 'b = sc.broadcast(bytes(9 << 20)); sc.textFile("log").filter(lambda _: b.value)'
    script other 'sc.parallelize([bytes(9 << 20)]).count()'

    for _ in 1 2; do
        assert_equal "$(timeout 30 head -2 "$MNT/large.rdd/follow")" "$(seq 2)"
        assert_equal "$(cat "$MNT/other" "$MNT/large" "$MNT/other" | xargs)" '1 1 2 1'
    done
}

# cache_cost SCRIPT: the cache memory that reading it adds, in bytes for each of 600 partitions.
cache_cost() {
    local before
    before=$(stat_of cache_memory_bytes)

    script costly "$1"
    cat "$MNT/costly" >result
    echo $((($(stat_of cache_memory_bytes) - before) / 600))
}

@test "accumulators before a wide shuffle cost in step with its partitions, and count when cached" {
    local program='seen = sc.accumulator(0)
pairs = sc.range(600, numSlices=600).map(lambda n: seen.add(n) or (n, n))
print(pairs.reduceByKey(max).count(), seen.value)'

    mount_rddfs
    assert [ "$(cache_cost "$program")" -lt 5000 ]
    assert_equal "$(<result)" '600 179700'

    remount_rddfs
    assert_equal "$(<"$MNT/costly")" '600 179700'
    assert_stat partitions_computed 0
}

# A scatter and a gather each carry up to 9 KB of what their worker has read, as chance has it.
@test "a side file for each partition costs in step with them, and is watched through a shuffle" {
    mkdir "$SOURCE/side"
    seq 0 599 | (cd "$SOURCE/side" && split -l 1 -d -a 3 - '')
    mount_rddfs
    assert [ "$(cache_cost 'numbers = sc.range(600, numSlices=600)
pairs = numbers.map(lambda n: (n, int(open(f"side/{n:03}").read())))
pairs.reduceByKey(max).values().sum()')" -lt 20000 ]
    assert_equal "$(<result)" 179700

    unmount_rddfs
    echo 1300 >"$SOURCE/side/300"
    mount_rddfs
    assert_equal "$(<"$MNT/costly")" 180700
    echo 1301 >"$SOURCE/side/301"
    assert_equal "$(<"$MNT/costly")" 181700
}

@test "reading part after part finds a shuffle once, and a later pass is current" {
    mkdir "$SOURCE/many"
    seq 300 | (cd "$SOURCE/many" && split -l 1 -d -a 3 - '')
    mount_rddfs
    script sorted 'sc.textFile("many").map(int).sortBy(lambda n: n)'

    assert_equal "$(cat "$MNT"/sorted.rdd/parts/*)" "$(seq 300)"
    assert [ "$(stat_of cache_hits)" -lt 3000 ]
    echo 301 >"$SOURCE/many/000"
    assert_equal "$(cat "$MNT"/sorted.rdd/parts/*)" "$(seq 2 301)"
}

@test "a sort of very many short partitions looks at each for 1,024 ranges, not for every other" {
    cat >program.py <<'END'
for ascending in True, False:
    numbers = sc.range(1500, numSlices=1500).sortBy(lambda n: n * 7 % 1500, ascending)
    parts = numbers.map(lambda n: n * 7 % 1500).glom().collect()
    assert sum(parts, []) == sorted(range(1500), reverse=not ascending)
    print(len(parts), sum(map(bool, parts)), max(map(len, parts)))
END
    run -0 submit program.py
    assert_output $'1500 1024 2\n1500 1024 2'
}
