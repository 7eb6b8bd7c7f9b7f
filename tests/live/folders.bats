#!/usr/bin/env bats
# A folder of logs as people keep it: rotated files, links to the current one, days that are alike.

load ../helpers

# make_files NAME...: each holds its own name.
make_files() {
    local name

    for name; do
        if [[ $name == *.gz ]]; then echo "$name" | gzip; else echo "$name"; fi >"$SOURCE/$name"
    done
}

# comes_in_order PATH NAME...: live or not.
comes_in_order() {
    make_files "${@:2}"
    script still "sc.textFile('$1')"
    script live "sc.textFile('$1', live=True)"
    assert_equal "$(cat "$MNT/still")" "$(printf '%s\n' "${@:2}")"
    assert_equal "$(cat "$MNT/live")" "$(printf '%s\n' "${@:2}")"
}

@test "the files of a rotation come oldest first, and other numbered files in their own order" {
    mkdir -p "$SOURCE/g/old"
    mount_rddfs
    comes_in_order 'a*' a.log.10.gz a.log.2.gz a.log.1 a.log a2.log.1 a2.log
    comes_in_order 'b*' b.log-20251231.gz b.log-20260101 b.log
    comes_in_order 'c*' c.2026-01-01.9.log c.2026-01-01.10.log c.2026-01-02.0.log c.log
    comes_in_order 'd*' d.2.log d.1.log d.log
    make_files messages
    comes_in_order 'messages.*' messages.2 messages.1
    comes_in_order 'f*' f.1 f.10 f.2 f.bin f.bin.001 f.bin.002 fa.1.csv fa.2.csv
    comes_in_order 'g/**' g/old/z.log.2 g/old/z.log.1 g/z.log
    comes_in_order 'h.log,h.log.1' h.log h.log.1
}

@test "a file is read once under all the names that one item gives it" {
    make_files app-20260301.log
    ln -s app-20260301.log "$SOURCE/a-current.log"
    ln "$SOURCE/app-20260301.log" "$SOURCE/hard.log"
    mount_rddfs
    script once 'sc.textFile("*.log", with_path=True).keys()'
    script twice 'sc.textFile("a-current.log,app*", live=True)'
    assert_equal "$(cat "$MNT/once")" "$SOURCE/app-20260301.log"
    assert_equal "$(cat "$MNT/twice.rdd/count")" 2
}

@test "a dangling link is left out with a warning, unless it was named" {
    make_files a.log
    ln -s b.log.1 "$SOURCE/b.log"
    mount_rddfs
    script matched 'sc.textFile("*.log")'
    script named 'sc.textFile("a.log,b.log")'
    assert_equal "$(cat "$MNT/matched")" a.log
    assert_equal "$(status_of matched warnings)" 1
    assert_regex "$(cat "$MNT/matched.rdd/log")" $'a dangling link was left out\n  in b.log'
    run ! cat "$MNT/named"
    assert_regex "$(cat "$MNT/named.rdd/error")" 'b.log: it is a dangling link'

    make_files b.log.1
    assert_equal "$(cat "$MNT/matched")" $'a.log\nb.log.1'
    assert_equal "$(status_of matched warnings)" 0
}

@test "logs of different days are all read, though they hold the same" {
    local days

    cd "$SOURCE"
    for days in 2 1; do
        echo failed >"b.log.$days"
        seq 1000 >"c.log.$days"
        touch -d "$days days ago" ./?.log.$days
    done
    gzip c.log.2
    echo failed >b.log
    seq 1000 >c.log
    mount_rddfs
    script short 'sc.textFile("b.log*", live=True)'
    script long 'sc.textFile("c.log*", live=True)'
    assert_equal "$(cat "$MNT/short")" $'failed\nfailed\nfailed'
    assert_equal "$(cat "$MNT/long.rdd/count")" 3000

    echo again >>b.log
    assert_equal "$(cat "$MNT/short.rdd/count")" 4
}
