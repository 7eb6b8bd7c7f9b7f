#!/usr/bin/env bats
# sc.logFile on logs that are being written.

load ../helpers
load following

# entry TEXT: as of now.
entry() {
    printf '%(%F %T)T INFO %b' -1 "$1"
}

@test "a read gives the last entry, and a last line without its end once the log is quiet" {
    entry 'one\n more\n' >"$SOURCE/a.log"
    mount_rddfs
    script messages 'sc.logFile("a.log").map(lambda entry: entry["message"])'
    assert_equal "$(cat "$MNT/messages")" $'one\n more'

    # It was last written to a moment in the future, however slow the machine is.
    entry tw >>"$SOURCE/a.log"
    touch -d '+2 seconds' "$SOURCE/a.log"
    assert_equal "$(cat "$MNT/messages")" $'one\n more'
    touch -d '-2.7 seconds' "$SOURCE/a.log"
    eventually has "$MNT/messages" 'one\n more\ntw\n'
}

@test "a follower gets each entry whole and once, as a window slides and the log is rotated" {
    local log=$SOURCE/a.log

    printf '2001-01-01 00:00:00 INFO old\n%s\n' "$(entry one)" >"$log"
    touch -d '-2.7 seconds' "$log"
    mount_rddfs
    script messages 'sc.logFile("a.log", since="-1h").map(lambda entry: entry["message"])'
    start out cat "$MNT/messages.rdd/follow"
    prints out 'one\n'

    sleep 1 # for the window to move
    entry 'two\n more\n' >>"$log"
    mv "$log" "$log.1" && : >"$log"
    eventually has "$MNT/messages" ''
    entry 'three\n' >>"$log"
    entry 'four\n' >>"$log"
    touch -d '-1 minute' "$log"
    prints out 'one\ntwo\n more\nthree\nfour\n'
}

@test "a follower of a script that reads the clock gets nothing twice while its result stands" {
    echo 1 >"$SOURCE/a.log"
    mount_rddfs
    script past $'import time\nnow = time.time()\nsc.textFile("a.log").filter(lambda line: int(line) < now)'
    start out cat "$MNT/past.rdd/follow"
    prints out '1\n'
    echo 2 >>"$SOURCE/a.log"
    prints out '1\n2\n'
    echo 9999999999 >>"$SOURCE/a.log"
    sleep 0.2
    echo 3 >>"$SOURCE/a.log"
    prints out '1\n2\n3\n'
}
