#!/usr/bin/env bats
# Live inputs: files that are appended to and rotated while they are read.

load ../helpers

# reads NAME TEXT: the dataset has these bytes, with printf's escapes.
reads() {
    assert_equal "$(cat "$MNT/$1" && echo .)" "$(printf '%b.' "$2")"
}

# costs_nothing NAME: reading it runs no task. Its bytes are left in `result`.
costs_nothing() {
    local before

    before=$(stat_of partitions_computed)
    cat "$MNT/$1" >result
    assert_stat partitions_computed "$before"
}

@test "a record without its end is not yet a record, but only on the user's word" {
    printf 'one\ntw' >"$SOURCE/a.log"
    printf '{"n": 1}\n{"n"' >"$SOURCE/a.jsonl"
    printf 'k,v\na,1\nb,"two\nli' >"$SOURCE/a.csv"
    printf '1 a\n b\n2 c\n d\n' >"$SOURCE/trace.log"
    printf 'a;;b;' >"$SOURCE/a.txt"
    mount_rddfs
    script still 'sc.textFile("a.log")'
    script broken 'sc.jsonFile("a.jsonl")'
    script lines 'sc.textFile("a.log", live=True)'
    script json 'sc.jsonFile("a.jsonl", live=True)'
    script rows 'sc.csvFile("a.csv", live=True).map(lambda row: repr(row["v"]))'
    script traces 'sc.textFile("trace.log*", record_start=r"\d", live=True).map(repr)'
    script parted 'sc.textFile("a.txt", lineSep=";;", live=True)'
    script whole 'sc.jsonFile("a.jsonl", multiLine=True, live=True)'

    reads still 'one\ntw\n'
    run ! cat "$MNT/broken"
    assert_regex "$(cat "$MNT/broken.rdd/error")" 'use live=True'
    run ! cat "$MNT/whole"
    assert_regex "$(cat "$MNT/whole.rdd/error")" 'live=True .* cannot go with multiLine'
    reads lines 'one\n'
    reads json '{"n": 1}\n'
    reads rows "'1'\n"
    reads traces "'1 a\\\\n b'\n"
    reads parted 'a\n'

    printf 'o\r' >>"$SOURCE/a.log"
    reads lines 'one\n'
    printf '\n' >>"$SOURCE/a.log"
    printf ': 2}\n' >>"$SOURCE/a.jsonl"
    printf 'nes"\n' >>"$SOURCE/a.csv"
    printf ';' >>"$SOURCE/a.txt"
    mv "$SOURCE/trace.log" "$SOURCE/trace.log.1"
    printf '3 e\n' >"$SOURCE/trace.log"
    reads lines 'one\ntwo\n'
    reads json '{"n": 1}\n{"n": 2}\n'
    reads rows "'1'\n'two\\\\nlines'\n"
    reads traces "'1 a\\\\n b'\n'2 c\\\\n d'\n"
    reads parted 'a\nb\n'
}

@test "--live marks the files that it names and their rotated files, and no others" {
    printf 'a1\na' >"$SOURCE/a.log"
    printf 'a1\n' >"$SOURCE/a.log.1"
    printf 'last' >"$SOURCE/notes.txt"
    mount_rddfs --live '*.log'
    script all 'sc.textFile("*")'
    reads all 'a1\nlast\n'
    reads in/a.log.rdd/data 'a1\n'
}

@test "the NULs that copytruncate leaves are skipped" {
    truncate -s 1G "$SOURCE/hole.log"
    printf 'E one\nE two\n' >>"$SOURCE/hole.log"
    { head -c 5000 /dev/zero && printf 'k,v\na,1\n'; } | gzip >"$SOURCE/rows.csv.gz"
    mount_rddfs
    script errors 'sc.textFile("hole.log", live=True).filter(lambda line: line.startswith("E"))'
    script rows 'sc.csvFile("rows.csv.gz", live=True)'
    reads errors 'E one\nE two\n'
    reads rows '{"k": "a", "v": "1"}\n'
}

@test "a log that is renamed, copied or compressed is read once, and not computed again" {
    cd "$SOURCE"
    seq 400000 | tee "$WORK/expected" >a.log
    mount_rddfs
    script lines 'sc.textFile("a.log*", live=True)'
    script total 'sc.textFile("a.log*", live=True).map(lambda l: (0, int(l))).reduceByKey(max)'
    cat "$MNT/lines" "$MNT/total" >/dev/null

    is_unchanged() {
        (cd "$WORK" && costs_nothing lines && cmp result expected && costs_nothing total)
    }
    head -c 1000001 a.log >a.log.1
    is_unchanged
    cp a.log a.log.1
    is_unchanged
    : >a.log
    is_unchanged
    mv a.log.1 a.log.2
    is_unchanged
    for size in 0 1 12 70000 9999999; do
        gzip <a.log.2 | head -c "$size" >a.log.2.gz
        is_unchanged
    done
    rm a.log.2
    is_unchanged
}

@test "logs that only begin alike, or are of different programs, are all read" {
    cd "$SOURCE"
    echo started | tee a.log b.log >/dev/null
    printf 'started\nstopped\n' >a.log.1
    { seq 1000 && echo this && seq 1000; } >c.log
    { seq 1000 && echo that && seq 1000; } >c.log.1
    mount_rddfs
    script all 'sc.textFile("*", live=True)'
    cmp "$MNT/all" <(cat a.log.1 a.log b.log c.log.1 c.log)
}

@test "a compressed file that is being written gives its lines so far, and a damaged one fails" {
    seq 100000 | gzip >whole.gz
    head -c 100000 whole.gz >"$SOURCE/a.log.1.gz"
    { head -c -8 whole.gz && printf 12345678; } >"$SOURCE/b.log.1.gz"
    mount_rddfs
    script growing 'sc.textFile("a.log*", live=True)'
    script damaged 'sc.textFile("b.log*", live=True)'
    cat "$MNT/growing" >result
    (($(wc -l <result) > 30000))
    cmp result <(seq "$(wc -l <result)")
    tail -c +100001 whole.gz >>"$SOURCE/a.log.1.gz"
    cmp "$MNT/growing" <(seq 100000)
    run ! cat "$MNT/damaged"
    assert_regex "$(cat "$MNT/damaged.rdd/error")" 'b.log.1.gz: the gzip data is damaged'
}

@test "an open file finds its lines after they have been copied, truncated and compressed" {
    seq 300000 >"$SOURCE/a.log"
    mount_rddfs
    script lines 'sc.textFile("a.log", live=True)'
    exec 5<"$MNT/lines"
    gzip <"$SOURCE/a.log" >"$SOURCE/a.log.1.gz"
    seq 500000 900000 >"$SOURCE/a.log"
    cmp - <(seq 300000) <&5
    exec 5<&-
    cmp "$MNT/lines" <(seq 500000 900000)
}

@test "a live file that was rewritten after all is hashed again" {
    seq 100000 >"$SOURCE/a.log"
    mount_rddfs
    script lines 'sc.textFile("a.log", live=True)'
    cmp "$MNT/lines" "$SOURCE/a.log"
    for offset in 0 300000 588880; do
        printf 7 | dd of="$SOURCE/a.log" bs=1 seek="$offset" conv=notrunc status=none
        ((offset == 300000)) || echo more >>"$SOURCE/a.log"
        cmp "$MNT/lines" "$SOURCE/a.log"
    done
}

# rotate_while_reading DIRECTIVE...: every read has the numbers from 1 on, each of them once.
rotate_while_reading() {
    local reader reads=0

    command -v logrotate >/dev/null || [[ ${CI:-} == true ]] || skip "logrotate is not installed"
    printf '%s\n' "$SOURCE/a.log {" 'rotate 30' "$@" '}' >logrotate.conf
    seq 1000 >"$SOURCE/a.log"
    mount_rddfs
    script lines 'sc.textFile("a.log*", live=True)'

    while [[ ! -e rotated ]] || ((reads++ == 0)); do
        cat "$MNT/lines" >result
        sort -n result | awk '$0 != NR { print "line " NR " is " $0; exit 1 }'
        echo >>reads
    done 3>&- &
    reader=$!

    for round in {1..25}; do
        seq $((round * 1000 + 1)) $((round * 1000 + 1000)) >>"$SOURCE/a.log"
        logrotate --force --state logrotate.state logrotate.conf
        eventually test -s reads
        ((round % 5)) || rm reads
    done
    touch rotated
    wait "$reader" || fail "$(cat "$MNT/lines.rdd/error")"
    assert_equal "$(wc -l <result)" 26000
}

@test "reads have no gap and no line twice while logrotate creates and compresses" {
    rotate_while_reading create compress
}

@test "reads have no gap and no line twice while logrotate copies and truncates" {
    rotate_while_reading copytruncate compress delaycompress
}
