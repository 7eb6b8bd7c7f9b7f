#!/usr/bin/env bats
# An input that stalls, as on a dead network mount, holds up only its own readers.

load ../helpers

# $SOURCE/far/ctl/ is a FUSE filesystem of plain files, whose server $FAR can be stopped.
setup() {
    make_folders
    require_fuse
    mkdir empty far-files "$SOURCE/far"
    seq 5 | tee far-files/numbers >"$SOURCE/numbers"
    rddfs -f --ctl far-files --cache-dir far-cache empty "$SOURCE/far" 3>&- &
    FAR=$!
    eventually is_mounted "$SOURCE/far"
    READERS=()
}

teardown() {
    kill -CONT "$FAR"
    kill -TERM "$FAR"
    wait "$FAR"
    clean_up
}

has_stopped() {
    ! grep -h '^State:' "/proc/$FAR"/task/*/status | grep -qv stopped
}

# Its threads go on serving until one of them has taken the signal.
stall() {
    kill -STOP "$FAR"
    eventually has_stopped
}

start() {
    "$@" &>/dev/null 3>&- &
    READERS+=($!)
    eventually is_blocked $!
}

interrupt_readers() {
    local reader

    kill -TERM "${READERS[@]}"
    for reader in "${READERS[@]}"; do
        eventually has_ended "$reader"
    done
}

assert_others_are_served() {
    script near 'sc.textFile("numbers", 3).map(lambda n: (0, int(n))).reduceByKey(max).values()'
    assert_equal "$(timeout 30 cat "$MNT/near")" 5
}

@test "whatever waits for a stalled input can be interrupted, and works again once that answers" {
    mount_rddfs --workers 1
    script known 'sc.textFile("far/ctl/numbers")'
    script new 'sc.textFile("far/ctl/numbers").map(int)'
    script side 'sc.parallelize([0], 1).map(lambda _: open("far/ctl/numbers").readline())'
    assert_equal "$(<"$MNT/known")" "$(seq 5)"

    stall
    for name in known new side known.rdd/status in/far/ctl/numbers.rdd/count; do
        start cat "$MNT/$name"
    done
    start stat "$MNT/known"
    timeout 30 ls -l "$MNT"
    start ls "$MNT/in/far"
    assert_others_are_served
    assert_equal "$(timeout 30 cat "$MNT/in/numbers.rdd/count")" 5
    interrupt_readers

    kill -CONT "$FAR"
    assert_equal "$(cat "$MNT/known" "$MNT/new" "$MNT/side")" "$(seq 5 && seq 5 && echo 1)"
}

@test "tasks whose input stalls after the open leave their places to others" {
    local n file files=()

    mount_rddfs --workers 1
    for n in 1 2 3 4; do
        script "far$n" "sc.textFile('far/ctl/numbers').map(lambda line: line * $n)"
        exec {file}<"$MNT/far$n"
        files+=("$file")
    done

    stall
    for file in "${files[@]}"; do
        start bash -c "exec head -1 <&$file"
    done
    assert_others_are_served
    interrupt_readers

    kill -CONT "$FAR"
    assert_equal "$(head -1 <&"$file")" 1111
}

@test "SIGTERM ends a mount whose reader waits for a stalled input" {
    mount_rddfs
    stall
    start ls "$MNT/in/far"

    kill -TERM "$DAEMON_PID"
    eventually has_ended "${READERS[0]}"
    eventually is_unmounted
    wait "$DAEMON_JOB" || true
    DAEMON_PID=
    assert_regex "$(<daemon.log)" 'stalled input'
}
