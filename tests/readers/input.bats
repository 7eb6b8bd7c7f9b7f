#!/usr/bin/env bats
# Input files, as a mount shows them. The Python tests here have the formats and paths in detail.

load ../helpers

@test "a folder of rotated logs is read in order, and the bytes counted are the text's" {
    mkdir "$SOURCE/logs"
    seq 1 100 | gzip >"$SOURCE/logs/1.gz"
    seq 101 200 | xz >"$SOURCE/logs/2.xz"
    seq 201 300 | zstd >"$SOURCE/logs/3.zst"
    seq 301 400 >"$SOURCE/logs/4"
    mount_rddfs
    script all 'sc.textFile("logs")'

    run -0 cat "$MNT/all"
    assert_output "$(seq 400)"
    assert_stat input_bytes_read "$(seq 400 | wc -c)"
}

@test "a truncated archive fails, says why, and is read once it is whole" {
    seq 100000 | gzip >whole.gz
    head -c 100000 whole.gz >"$SOURCE/log.gz"
    mount_rddfs
    script all 'sc.textFile("log.gz")'

    run -1 cp "$MNT/all" copy
    run -0 cat "$MNT/all.rdd/error"
    assert_output --partial "log.gz: the gzip data is truncated"

    cp whole.gz "$SOURCE/log.gz"
    seq 100000 | cmp - "$MNT/all"
}

@test "bytes that do not decode leave a warning in the log, until the encoding is named" {
    printf 'tea\ncaf\xe9\n' >"$SOURCE/menu"
    mount_rddfs
    script guessed 'sc.textFile("menu")'
    script named 'sc.textFile("menu", encoding="cp1252")'

    run -0 cat "$MNT/guessed" "$MNT/named"
    assert_output $'tea\ncaf\xef\xbf\xbd\ntea\ncaf\xc3\xa9'
    eventually grep -q 'menu, line 2' "$MNT/guessed.rdd/log"
    assert_equal "$(grep -c 'encoding=' "$MNT/guessed.rdd/log")" 1
    assert_equal "$(<"$MNT/named.rdd/log")" ""
}

@test "a link into the mount is refused by name, and left out of a glob" {
    echo text >"$SOURCE/plain"
    ln -s "$MNT/all" "$SOURCE/link"
    mount_rddfs
    script all 'sc.textFile("*")'
    script linked 'sc.textFile("link")'

    run -0 cat "$MNT/all"
    assert_output text
    run -1 cat "$MNT/linked"
    run -0 cat "$MNT/linked.rdd/error"
    assert_output --partial "cannot read link: it leads into rddfs's own mount"
}

@test "more files than descriptors can be read" {
    mkdir many
    seq 600 | split -l 1 - many/
    echo 'sc.textFile("many").map(int).sum()' >sum.py

    ulimit -n 128
    run -0 submit --workers 2 sum.py
    assert_output $((600 * 601 / 2))
}
