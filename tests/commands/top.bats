#!/usr/bin/env bats
# rddfs-top on reports written by hand. terminal.bats runs it on a mount.

load ../helpers

@test "a frame shows the counters, and each job's progress, rate and time left" {
    mkdir mnt/sys
    printf '%s\n' "tasks_running: 2" "partitions_computed: 7" "task_retries: 1" \
        "input_bytes_read: 1572864" "spill_bytes: 0" "records_native: 999" "records_python: 1" \
        "cache_hits: 5" "cache_misses: 6" "cache_evictions: 0" "cache_memory_bytes: 536870912" \
        "cache_memory_limit: 1073741824" "cache_disk_bytes: 0" "cache_disk_limit: 0" >mnt/sys/stats
    tr '|' '\t' >mnt/sys/jobs <<'END'
state|name|stage|done|total|bytes_per_second|seconds_left|native_percent|message
running|word counts|reduceByKey|3|12|209715200|75|100|
failed|ratio|-|-|-|-|-|-|ZeroDivisionError: division by zero
running|日本|map|0|-|-|-|-|
END

    LC_ALL=C.UTF-8 run --keep-empty-lines -0 rddfs-top --once mnt
    assert_equal "${output%$'\n'}" "rddfs on mnt
Tasks   2 running, 7 finished, 1 retried
Data    1.5 MiB read, 0 B spilled, 99% native
Cache   5 hits, 6 misses, 0 evictions
Memory  [######......] 512 MiB of 1.0 GiB
Disk    [............] 0 B of 0 B

DATASET     STAGE       PROGRESS                   RATE   LEFT NATIVE
word counts reduceByKey [###.........]  25%   200 MiB/s   1:15   100%
日本        map         [............]    -           -      -      -

RECENT ERRORS
ratio: ZeroDivisionError: division by zero"
}

@test "a folder that is no mount fails, and wrong usage is status 2" {
    run -1 rddfs-top --once mnt
    assert_output --partial "no rddfs is mounted on mnt"
    run -2 rddfs-top
    run -2 rddfs-top --colour mnt
    run -0 rddfs-top --help
    run -0 rddfs-top --version
}
