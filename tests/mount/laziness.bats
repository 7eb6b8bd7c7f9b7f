#!/usr/bin/env bats
# What each way of touching a dataset computes, and what the cache saves.

load ../helpers

# numbers NAME: 40 partitions of 350 KB.
numbers() {
    script "$1" "sc.range(10**6, 3 * 10**6, numSlices=40).map(lambda n: n + ${2:-0})"
}

@test "saving and listing run no script" {
    mount_rddfs
    script marked $'import os\nos.mkdir("../ran")\nsc.parallelize([1]).count()'

    ls -l mnt mnt/marked mnt/marked.rdd mnt/marked.rdd/take/3 mnt/ctl mnt/sys
    du mnt/marked
    find mnt -maxdepth 1 -type f -name marked
    assert [ -r mnt/marked ]
    assert [ ! -e ran ]

    assert_equal "$(cat mnt/marked)" 1
    assert [ -e ran ]
}

@test "listing a whole mount reads no input and computes no partition" {
    seq 1000 >source/numbers
    mount_rddfs
    script sorted 'sc.textFile("numbers").distinct().sortBy(int).zipWithIndex()'

    ls -lR mnt
    du -s mnt
    assert_stat partitions_computed 0
    assert_stat input_bytes_read 0
}

@test "one part computes that partition alone, once" {
    mount_rddfs
    numbers many

    assert_equal "$(cat mnt/many.rdd/parts/part-00007)" "$(seq 1350000 1399999)"
    assert_equal "$(wc -c <mnt/many.rdd/parts/part-00007)" 400000
    assert_stat partitions_computed 1
    assert_equal "$(status_of many cached_parts)" 7
}

@test "head, cat and sed compute the start and stop" {
    mount_rddfs --workers 2
    numbers many

    assert_equal "$(head -1 mnt/many)" 1000000
    # shellcheck disable=SC2002 # cat is what is tested
    assert_equal "$(cat mnt/many | head -1)" 1000000
    assert_equal "$(sed 1q mnt/many)" 1000000
    eventually stat_is tasks_running 0
    assert [ "$(stat_of partitions_computed)" -le 10 ]
}

@test "a reader gets the start of a partition that never ends" {
    mount_rddfs
    script endless $'import itertools\nsc.parallelize([0], 1).flatMap(itertools.count)'

    assert_equal "$(timeout 10 head -3 mnt/endless)" "$(seq 0 2)"
    eventually stat_is tasks_running 0
    assert_stat partitions_computed 0
}

@test "a dropped partition is rebuilt, and only that one" {
    mount_rddfs
    script numbers 'sc.parallelize(range(12), 4).map(lambda n: n + 1)'
    assert_equal "$(cat mnt/numbers)" "$(seq 12)"

    echo 2 >mnt/numbers.rdd/drop
    assert_equal "$(status_of numbers cached_parts)" "0 1 3"
    assert_equal "$(cat mnt/numbers)" "$(seq 12)"
    assert_stat partitions_computed 5

    seq 0 1 >mnt/numbers.rdd/drop
    assert_equal "$(status_of numbers cached_parts)" "2 3"
}

@test "dropping all runs the script afresh, and what derives from it" {
    mount_rddfs
    script token $'import uuid\nsc.parallelize([uuid.uuid4().hex])'
    script same 'sc.rdd("token").map(str)'
    local first
    first=$(cat mnt/token)
    assert_equal "$(cat mnt/same)" "$first"

    echo all >mnt/token.rdd/drop
    assert_not_equal "$(cat mnt/token)" "$first"
    assert_equal "$(cat mnt/same)" "$(cat mnt/token)"
}

@test "the least recently used partition is the one evicted" {
    mount_rddfs --cache-memory 1400K --cache-disk 0
    numbers many

    for part in 0 1 2 0 3; do
        cat "mnt/many.rdd/parts/part-0000$part" >/dev/null
    done
    assert_equal "$(status_of many cached_parts)" "0 2 3"
    assert_stat partitions_computed 4
    assert_stat cache_evictions 1
    assert [ "$(stat_of cache_memory_bytes)" -le $((1400 << 10)) ]
}

@test "a handle keeps its version while the next open gets the new one" {
    seq 3 >source/numbers
    mount_rddfs
    script copy 'sc.textFile("numbers")'
    local inode
    inode=$(stat -c %i mnt/copy)

    exec 5<mnt/copy
    seq 4 6 >>source/numbers
    assert_equal "$(cat mnt/copy)" "$(seq 6)"
    assert_equal "$(stat -c '%i %s' mnt/copy)" "$inode 12"
    assert_equal "$(wc -c </dev/fd/5)" 6
    assert_equal "$(cat <&5)" "$(seq 3)"
}

@test "a node that is reached without a lookup gives the current version once it was closed" {
    seq 3 >source/numbers
    mount_rddfs
    script copy 'sc.textFile("numbers")'

    /usr/bin/python3 - <<'END'
import os

node = os.open("mnt/copy", os.O_PATH)
assert os.fstat(node).st_size == 6
with open("source/numbers", "a") as numbers:
    numbers.write("4\n")
assert open(f"/proc/self/fd/{node}").read() == "1\n2\n3\n4\n"
END
}
