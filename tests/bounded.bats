#!/usr/bin/env bats
# The mount keeps to the memory and the workers that it was given.

load helpers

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
