#!/usr/bin/env bats
# What is wrong with an input, but does not stop a job, is counted wherever people look.

load ../helpers

@test "a file gets one warning, at its first bad line, however it is split and however often used" {
    printf 'fine\r\n\tcaf\xe9\r\nna\xefve\r\n' >"$SOURCE/latin"
    echo clean >"$SOURCE/plain"
    mount_rddfs
    script twice 'sc.textFile("latin,plain", 20).union(sc.textFile("latin", 1)).distinct().count()'
    script clean 'sc.textFile("plain")'

    run -0 cat "$MNT/twice" "$MNT/clean"
    assert_output $'4\nclean'
    assert_equal "$(status_of twice warnings) $(status_of clean warnings)" "1 0"
    run -0 cat "$MNT/twice.rdd/log"
    assert_equal "${#lines[@]}" 2
    assert_line --index 0 --partial "encoding="
    assert_line --index 1 '  in latin, line 2: \tcaf\xe9'

    run -0 rddfs-top --once "$MNT"
    assert_line --partial "twice: 1 warning: latin: some bytes are not valid utf-8"
    refute_output --partial clean:
}

@test "warnings come out of the cache with the result, under the name that the file has now" {
    printf 'tea\ncaf\xe9\n' >"$SOURCE/menu.1"
    mount_rddfs
    script words 'sc.textFile("menu.*", 1).map(lambda l: (l, 1)).reduceByKey(lambda a, b: a + b)'
    script total 'sc.rdd("words").count()'
    cat "$MNT/words" "$MNT/total" >/dev/null

    mv "$SOURCE/menu.1" "$SOURCE/menu.2"
    remount_rddfs
    assert_equal "$(status_of words state) $(status_of words warnings)" "cached 1"
    assert_equal "$(<"$MNT/total") $(status_of total warnings)" "2 1"
    grep -qF 'in menu.2, line 2: caf\xe9' "$MNT/total.rdd/log"
    assert_stat partitions_computed 0

    echo tea >"$SOURCE/menu.2"
    assert_equal "$(<"$MNT/total") $(status_of total warnings)" "1 0"
}

@test "a warning that explains a failure is there too" {
    printf '1\n2\xa0\n' >"$SOURCE/numbers"
    mount_rddfs
    script sum 'sc.textFile("numbers", 1).map(int).sum()'

    run -1 cat "$MNT/sum"
    assert_equal "$(status_of sum warnings)" 1
}

@test "rddfs-submit prints warnings, to standard error" {
    printf 'tea\ncaf\xe9\n' >menu
    echo 'sc.textFile("menu").count()' >count.py

    submit count.py >out 2>err
    assert_equal "$(<out)" 2
    grep -qF 'in menu, line 2: caf\xe9' err
}
