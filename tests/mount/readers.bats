#!/usr/bin/env bats
# Readers that are signalled, many or strangers, and a daemon that ends under them.

load ../helpers

# Two datasets that wait until $SOURCE/go exists: in a task, and in the script itself.
waiting_scripts() {
    cat >mnt/ctl/_gate.py <<'END'
import os, time

def wait(value):
    while not os.path.exists("go"):
        time.sleep(0.02)
    return value
END
    script in-task $'from _gate import wait\nsc.parallelize(["done"], 1).map(wait)'
    script in-script $'from _gate import wait\nsc.parallelize([wait("done")], 1)'
}

# start COMMAND...: in the background, as $READER, with what it prints in `said`.
start() {
    "$@" &>>said 3>&- &
    READER=$!
}

as_stranger() {
    setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

@test "a signalled reader returns from any call, and its work stops" {
    mount_rddfs
    waiting_scripts

    for command in "cat mnt/in-task" "stat mnt/in-task" "cat mnt/in-script" \
        "ls mnt/in-script.rdd/parts" "cat mnt/in-script.rdd/parts/part-00000" \
        "readlink mnt/in-script.rdd/lineage/1-parallelize"; do
        # shellcheck disable=SC2086 # the command has words
        start $command
        eventually is_blocked "$READER"
        kill -TERM "$READER"
        eventually has_ended "$READER"
        eventually stat_is tasks_running 0
    done
}

@test "a harmless signal fails no call, and a later SIGKILL still frees the caller" {
    local program='import os, signal; signal.signal(signal.SIGALRM, lambda *_: None)
print(os.path.getsize("mnt/in-task"))'
    mount_rddfs
    waiting_scripts

    start /usr/bin/python3 -c "$program"
    local patient=$READER
    start /usr/bin/python3 -c "$program"
    eventually is_blocked "$patient"
    eventually is_blocked "$READER"
    kill -ALRM "$patient" "$READER"
    eventually is_blocked "$READER"

    kill -KILL "$READER"
    eventually has_ended "$READER"
    touch source/go
    wait "$patient"
    assert_equal "$(cat said)" 5
    assert_stat partitions_computed 1
}

@test "a hundred waiting readers hold up nothing else, and share one computation" {
    local readers=()
    mount_rddfs --workers 2
    waiting_scripts
    script cached 'sc.parallelize(["cached"], 1)'
    cat mnt/cached

    for _ in {1..50}; do
        for name in in-task in-script; do
            start cat "mnt/$name"
            readers+=("$READER")
        done
    done
    eventually is_blocked "$READER"

    timeout 10 ls -l mnt mnt/ctl mnt/in-script.rdd
    script short 'sc.parallelize(["short"], 1)'
    assert_equal "$(timeout 10 cat mnt/cached mnt/short)" $'cached\nshort'
    assert_regex "$(timeout 10 cat mnt/in-script.rdd/status)" "state: running"

    touch source/go
    wait "${readers[@]}"
    assert_equal "$(grep -cx 'done' said)" 100
    assert [ "$(stat_of partitions_computed)" -le 4 ]
}

@test "SIGTERM ends a daemon whose readers are waiting, and they get an error" {
    mount_rddfs
    waiting_scripts
    start cat mnt/in-task
    local first=$READER
    start cat mnt/in-script
    eventually is_blocked "$first"
    eventually is_blocked "$READER"

    stop_daemon
    assert is_unmounted
    for reader in "$first" "$READER"; do
        if wait "$reader"; then
            fail "a reader took the end of the mount for the end of its file"
        fi
    done
}

@test "a forced unmount ends a daemon whose readers are waiting" {
    ((EUID == 0)) || skip "needs root"
    mount_rddfs
    waiting_scripts
    start cat mnt/in-task
    eventually stat_is tasks_running 1

    umount --force --lazy mnt
    await_daemon
    eventually has_ended "$READER"
}

@test "a killed daemon fails its readers, ends its workers, frees the mountpoint and loses no script" {
    mount_rddfs
    waiting_scripts
    start cat mnt/in-task
    eventually grep -q '^worker_pids: ' mnt/sys/stats
    local workers
    workers=$(stat_of worker_pids)
    script saved '"just in time"'

    kill_daemon
    if wait "$READER"; then
        fail "the reader took the end of the mount for the end of its file"
    fi
    assert [ -n "$workers" ]
    for worker in $workers; do
        eventually has_ended "$worker"
    done
    mount_rddfs
    assert_equal "$(cat mnt/saved)" "just in time"
}

@test "a script that reads its own mount fails, and does not wait for itself" {
    mount_rddfs --workers 1
    script plain '"plain"'
    script opens "open('$MNT/plain').read()"
    script task "sc.parallelize([1]).map(lambda _: open('$MNT/plain').read())"
    script child "import subprocess; subprocess.check_output(['cat', '$MNT/child'])"
    script input "sc.textFile('$MNT/plain')"

    for name in opens task child input; do
        run -1 timeout 10 cat "mnt/$name"
        assert_output --partial "Input/output error"
    done
    for name in opens task input; do
        assert_regex "$(cat "mnt/$name.rdd/error")" 'sc\.rdd'
    done
}

@test "the mount is private unless allow_other, and then others can only read" {
    ((EUID == 0)) || skip "needs root"
    chmod 755 "$WORK"
    echo open >source/open.log
    install -m 600 source/open.log source/secret.log
    mount_rddfs
    script numbers 'sc.parallelize([1], 1)'
    install -m 600 /dev/null mnt/ctl/secret.txt
    run ! as_stranger cat mnt/numbers

    remount_rddfs -o allow_other
    assert_equal "$(as_stranger cat mnt/numbers mnt/in/open.log.rdd/data)" $'1\nopen'
    assert_equal "$(as_stranger cat mnt/numbers.rdd/script)" 'sc.parallelize([1], 1)'
    chmod 666 mnt/ctl/numbers.py
    for command in "echo 2 >mnt/ctl/numbers.py" "touch mnt/ctl/new.py" "rm -f mnt/ctl/numbers.py" \
        "mv mnt/ctl/numbers.py mnt/ctl/n.py" "chmod 600 mnt/ctl/numbers.py" "mkdir mnt/ctl/lib" \
        "echo 0 >mnt/numbers.rdd/drop" "echo DISK_ONLY >mnt/numbers.rdd/persist" \
        "cat mnt/ctl/secret.txt" "cat mnt/in/secret.log.rdd/data" "ls cache" \
        "cat mnt/numbers.rdd/args/x" "cat mnt/numbers.rdd/args/x.rdd/count"; do
        run ! as_stranger sh -c "$command"
        assert_output --partial "Permission denied"
    done
    assert_equal "$(status_of numbers state)" cached
}
