#!/usr/bin/env bats
# The grid of blocks: it keeps every worker busy, and no answer shows where it lies.

load ../helpers

MIB=$((1 << 20))

# lines FIRST LAST: each of 1,024 bytes.
lines() {
    seq -f '%01023.0f' "$1" "$2"
}

@test "a step that keeps state sees whole partitions, in every action" {
    awk 'BEGIN { for (n = 0; n < 200000; n++) print "line", n % 1000 }' >"$SOURCE/u.log"
    mount_rddfs --conf spark.default.parallelism=2
    script once <<'END'
seen = set()
r = sc.textFile("u.log").filter(lambda l: l not in seen and not seen.add(l))
[len(r.collect()), r.count(), sum(r.countByValue().values()), r.map(lambda l: 1).sum()]
END
    assert_equal "$(cat "$MNT/once")" $'2000\n2000\n2000\n2000'
}

@test "a state with aliases is not taken up as one without" {
    { echo START && seq 100000; } >"$SOURCE/s.log"
    mount_rddfs
    script runs <<'END'
def add(s, line):
    if line == "START":
        s["open"] = [0]
        s["all"].append(s["open"])
    else:
        s["open"][0] += 1
    return s
sc.textFile("s.log", 1).aggregate({"all": []}, add, lambda a, b: {"all": a["all"] + b["all"]})["all"][0]
END
    assert_equal "$(cat "$MNT/runs")" 100000
    seq 5 >>"$SOURCE/s.log"
    assert_equal "$(cat "$MNT/runs")" 100005
}

@test "64 MiB are at least sixteen tasks, plain or compressed, and still Spark's partitions" {
    lines 1 65536 >"$SOURCE/a.log"
    gzip -1 -c "$SOURCE/a.log" >"$SOURCE/b.gz"
    mount_rddfs --workers 16 --conf spark.default.parallelism=2
    script packed.zst 'sc.textFile("a.log")'
    cat "$MNT/packed.zst" >"$SOURCE/c.zst"
    while read -r input partitions ending; do
        script "$ending" "sc.textFile('$input').filter(lambda line: line.endswith('$ending'))"
        tasks=$(stat_of partitions_computed)
        cmp "$MNT/$ending" <(grep "$ending\$" "$SOURCE/a.log")
        (($(stat_of partitions_computed) - tasks >= 16))
        assert_equal "$(status_of "$ending" cached)" "$partitions"
    done <<<$'a.log 2 777\nb.gz 1 888\nc.zst 1 999'
}

@test "a compressed file's errors and warnings have their lines, and head reads only its start" {
    seq -f $'%0100.0f\r' 60000 | sed '30000s/0/\xff/;50000s/.*/oops\r/' | gzip -1 >"$SOURCE/a.gz"
    mount_rddfs --workers 1 --conf spark.default.parallelism=2
    script text 'sc.textFile("a.gz")'
    script numbers 'sc.textFile("a.gz").map(lambda line: int(line[1:]))'
    assert_equal "$(head -n 1 "$MNT/numbers")" 1
    (($(stat_of input_bytes_read) <= 3 * MIB))

    assert_equal "$(cat "$MNT/text.rdd/count")" 60000
    assert_regex "$(cat "$MNT/text.rdd/log")" 'a.gz, line 30000: '
    run ! cat "$MNT/numbers.rdd/count"
    assert_regex "$(cat "$MNT/numbers.rdd/error")" 'a.gz, line 50000: oops'
}

@test "a compressed file is read whole whatever its last member says, and is loud when cut short" {
    { lines 1 6000 | gzip -1 && lines 6001 6001 | gzip; } >"$SOURCE/members.gz"
    { seq 100000 | gzip -1 && yes | head -c $((8 * MIB)) | gzip -1 && gzip </dev/null; } >"$SOURCE/dense.gz"
    seq 1000000 | gzip -1 | head -c 1500000 >"$SOURCE/short.gz"
    mount_rddfs --conf spark.default.parallelism=2
    for name in members dense short; do
        script "$name" "sc.textFile('$name.gz')"
    done
    cmp "$MNT/members" <(lines 1 6001)
    assert_equal "$(cat "$MNT/dense.rdd/count")" $((100000 + 4 * MIB))
    assert_equal "$(head -n 1 "$MNT/short")" 1
    run ! cat "$MNT/short.rdd/count"
    assert_regex "$(cat "$MNT/short.rdd/error")" 'short.gz: the gzip data is truncated. With the'
}

@test "a log that rotation has compressed is not parsed again" {
    lines 1 5000 >"$SOURCE/a.log"
    mount_rddfs --conf spark.default.parallelism=2
    script sevens 'sc.textFile("a.log*").filter(lambda line: line.endswith("777"))'
    cat "$MNT/sevens" >before
    parsed=$(stat_of input_bytes_read)
    gzip -1 "$SOURCE/a.log"
    cmp "$MNT/sevens" before
    assert_stat input_bytes_read "$parsed"
}

@test "an edited live file leaves nothing in the cache under the bytes that it once had" {
    lines 1 3000 >"$SOURCE/a.txt"
    cp "$SOURCE/a.txt" "$SOURCE/backup.txt"
    mount_rddfs --conf spark.default.parallelism=2
    script met 'sc.textFile("a.txt", live=True).count()'
    cat "$MNT/met" >/dev/null

    printf edited | dd of="$SOURCE/a.txt" bs=1024 seek=1500 conv=notrunc status=none
    lines 3001 3001 >>"$SOURCE/a.txt"
    for name in a backup; do
        script "$name" "sc.textFile('$name.txt', live=True).filter(lambda line: 'edited' in line)"
        script "$name-first" "sc.textFile('$name.txt', live=True).filter(str.islower).take(1)"
        script "$name-keys" "sc.textFile('$name.txt', live=True).map(lambda line: line[0]).distinct()"
    done
    assert_equal "$(cat "$MNT/a-first" "$MNT/a-keys" "$MNT/a" | grep -c e)" 3
    assert_equal "$(cat "$MNT/backup" "$MNT/backup-first" "$MNT/backup-keys")" 0
    remount_rddfs --conf spark.default.parallelism=2
    assert_equal "$(cat "$MNT/backup" "$MNT/backup-first" "$MNT/backup-keys")" 0
}
