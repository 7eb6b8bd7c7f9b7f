#!/usr/bin/env bats
# Faults, caused for real: none takes the mount down, and none changes an answer.

load ../helpers

# Scripts can call gate() to stop until the test creates $WORK/go.
mount_with_gate() {
    mount_rddfs "$@"
    cat >"$MNT/ctl/_gate.py" <<'END'
import os, time
def gate():
    with open("../waiting", "a") as pids:
        print(os.getpid(), file=pids)
    while not os.path.exists("../go"):
        time.sleep(0.01)
END
}

error_of() {
    cat "$MNT/$1.rdd/error"
}

assert_mount_works() {
    script fine 'sc.parallelize([1, 2, 3]).map(lambda n: n * 2)'
    assert_equal "$(timeout 20 cat "$MNT/fine")" $'2\n4\n6'
}

has_lines() {
    [[ -f $1 ]] && (($(wc -l <"$1") >= $2))
}

@test "a worker killed after a reader has had part of its output costs one retry and no byte" {
    mount_with_gate
    script numbers <<'END'
from _gate import gate
def slow(n):
    if n == 900000:
        gate()
    return n
sc.range(1000000, numSlices=2).map(slow)
END
    cat "$MNT/numbers" >result 3>&- &
    eventually has_lines waiting 1
    eventually has_lines result 600000
    kill -KILL "$(<waiting)"
    eventually has_lines waiting 2
    touch go
    wait $!
    cmp result <(seq 0 999999)
    assert_stat task_retries 1
    assert_stat partitions_computed 2
}

@test "a worker killed in a reduce does not redo the maps" {
    mount_with_gate --workers 1
    script sums <<'END'
from _gate import gate
sums = sc.range(100, numSlices=4).map(lambda n: (n % 2, n)).reduceByKey(lambda a, b: a + b, 1)
sums.map(lambda pair: gate() or pair)
END
    cat "$MNT/sums" >result 3>&- &
    eventually has_lines waiting 1
    kill -KILL "$(<waiting)"
    touch go
    wait $!
    assert_equal "$(sort result)" $'0\t2450\n1\t2500'
    assert_stat task_retries 1
    assert_stat partitions_computed 5
}

@test "a retry that differs from what a reader has had is an error" {
    mount_with_gate
    script dice <<'END'
import random
from _gate import gate
sc.range(300000, numSlices=1).map(lambda n: n == 299999 and gate() or random.random())
END
    cat "$MNT/dice" >result 2>complaint 3>&- &
    eventually has_lines waiting 1
    eventually has_lines result 1
    kill -KILL "$(<waiting)"
    touch go
    local status=0
    wait $! || status=$?
    assert_equal "$status" 1
    assert_regex "$(<complaint)" 'Stale file handle'
}

@test "a read that goes on after an interruption gets the same bytes or an error" {
    mount_with_gate
    for value in n 'random.random()'; do
        script "${value:0:1}" <<END
import random
from _gate import gate
sc.range(300000, numSlices=1).map(lambda n: n == 299999 and gate() or $value)
END
    done
    cat >resume.py <<'END'
import os, signal, sys, threading, time
def interrupt_until_rerun():
    while not os.path.exists("waiting"):
        time.sleep(0.01)
    while not (first := open("waiting").readline().strip()) or os.path.exists(f"/proc/{first}"):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGHUP)
        time.sleep(0.05)
    open("go", "w").close()
signal.signal(signal.SIGHUP, lambda *_: None)
threading.Thread(target=interrupt_until_rerun, daemon=True).start()
file = os.open(sys.argv[1], os.O_RDONLY)
while piece := os.read(file, 1 << 20):
    os.write(1, piece)
END
    /usr/bin/python3 resume.py "$MNT/n" >result
    cmp result <(seq 0 299999)
    rm go waiting
    run -1 bash -c "/usr/bin/python3 resume.py '$MNT/r' >/dev/null"
    assert_output --partial 'Stale file handle'
}

@test "a handle that seeks back over a failed partition meets the same failure" {
    mount_with_gate
    script broken <<'END'
from _gate import gate
def records(part):
    yield part
    if part == 5:
        yield from range(300000)  # more than a worker may hold back
        gate()
        raise ValueError
sc.range(6, numSlices=6).flatMap(records)
END
    run -0 /usr/bin/python3 - "$MNT/broken" <<'END'
import os, sys
file = os.open(sys.argv[1], os.O_RDONLY)
def error_at(offset):
    try:
        os.pread(file, 2, offset)
    except OSError as error:
        return error.strerror
os.pread(file, 2, 10)
open("go", "w").close()
print(error_at(1 << 22), open(sys.argv[1] + ".rdd/status").readline(), end="")
os.remove("go")
print(error_at(0), error_at(10), error_at(1 << 22))
END
    assert_output $'Input/output error state: failed\nNone Input/output error Input/output error'
}

@test "idle workers and the zygote may be killed" {
    mount_rddfs
    assert_mount_works
    local workers zygote children pid
    read -ra workers <<<"$(stat_of worker_pids)"
    zygote=$(awk '$1 == "PPid:" { print $2 }' "/proc/${workers[0]}/status")
    mapfile -t children < <(pgrep -P "$zygote")
    kill -KILL "${workers[@]}" "$zygote"
    for pid in "$zygote" "${children[@]}"; do
        eventually has_ended "$pid"
    done
    assert_equal "$(cat "$MNT/fine.rdd/sum")" 12
    assert_stat task_retries 0
}

# A session that began outside a PID namespace has the id 0 inside it.
@test "in a container, a Python that cannot restart is an error that passes" {
    require_fuse
    local contain=(unshare --pid --fork --kill-child --mount-proc)
    "${contain[@]}" true || skip "needs the right to make a PID namespace"
    printf '#!/bin/sh\necho $$ >%s/zygote\nexec %s "$@"\n' "$WORK" "${PYTHON:-python3}" >python
    chmod +x python
    echo 'sc.range(4).sum()' >"$CTL/six.py"

    run -0 timeout 60 "${contain[@]}" bash -e <<'END'
rddfs -f --ctl ctl --cache-dir cache --python "$PWD/python" source mnt &
until [[ -d mnt/ctl ]]; do sleep 0.01; done
chmod -x python
kill -KILL "$(<zygote)"
cat mnt/six || cat mnt/six.rdd/error
chmod +x python
cat mnt/six
kill $!
wait $!
END
    assert_line --index 0 'cat: mnt/six: Input/output error'
    assert_line --index 1 --partial "cannot run $WORK/python"
    assert_line --index 2 6
    assert_equal "${#lines[@]}" 3
}

@test "cache entries that vanish or are damaged are rebuilt, and only those" {
    mount_rddfs
    script numbers 'sc.range(400000, numSlices=4)'
    cat "$MNT/numbers" >/dev/null
    unmount_rddfs

    local entries
    mapfile -t entries < <(find "$CACHE" -type f -size +100k)
    assert_equal "${#entries[@]}" 4
    rm "${entries[0]}"
    chmod u+w "${entries[1]}"
    printf damage | dd of="${entries[1]}" bs=1 seek=90000 conv=notrunc status=none

    mount_rddfs
    cmp <(cat "$MNT/numbers") <(seq 0 399999)
    assert_stat partitions_computed 2
}

@test "a function that always crashes gives EIO after four attempts, with signal and partition" {
    mount_rddfs
    script crash <<'END'
import os, signal
def crash(n):
    if n == 2:
        signal.signal(signal.SIGSEGV, signal.SIG_DFL)
        os.kill(os.getpid(), signal.SIGSEGV)
    return n
sc.parallelize([0, 1, 2], 3).map(crash)
END
    run -1 dd if="$MNT/crash" # A recent cat would try three times.
    assert_output --partial 'Input/output error'
    assert_regex "$(error_of crash)" 'partition 2 .*SIGSEGV'
    assert_stat task_retries 3
    assert_equal "$(status_of crash state)" failed
    assert_mount_works
}

@test "a Python exception gets one attempt, and the next open another" {
    mount_rddfs
    script flaky 'sc.parallelize([1], 1).map(lambda n: n / __import__("os").path.exists("../go"))'
    run -1 cat "$MNT/flaky"
    assert_regex "$(error_of flaky)" ZeroDivisionError
    assert_stat task_retries 0
    touch go
    assert_equal "$(cat "$MNT/flaky")" 1.0
    assert_equal "$(error_of flaky)" ""
}

@test "scripts that exit, close descriptors, wander or patch modules harm only themselves" {
    mount_rddfs
    echo line >"$SOURCE/in.txt"
    script exits 'import os; os._exit(3)'
    script closes 'import os; os.closerange(0, 100000); sc.parallelize([1])'
    script wanders $'import os, json\nos.chdir("/")\njson.dumps = None\nsc.parallelize([1]).map(lambda n: os.chdir("/"))'
    script plain $'import json\nsc.textFile("in.txt").map(lambda s: json.dumps(open("in.txt").read()))'

    run -1 cat "$MNT/exits"
    assert_regex "$(error_of exits)" 'status 3'
    run -1 cat "$MNT/closes"
    assert_not_equal "$(error_of closes)" ""
    cat "$MNT/wanders" >/dev/null
    assert_equal "$(cat "$MNT/plain")" '"line\n"'
}

@test "processes that a script starts do not outlive it" {
    mount_rddfs
    script forks <<'END'
import subprocess
for detached in False, True:
    print(subprocess.Popen(["sleep", "100"], start_new_session=detached).pid)
END
    local pids
    pids=$(timeout 20 cat "$MNT/forks")
    assert_equal "$(wc -l <<<"$pids")" 2
    for pid in $pids; do
        eventually has_ended "$pid"
    done
}

@test "a flood of output leaves a bounded log with its start and end" {
    mount_rddfs
    script floods <<'END'
def flood(n):
    print("first\n" + "noise\n" * 5000000 + "last")
    return n
sc.parallelize([1], 1).map(flood)
END
    assert_equal "$(cat "$MNT/floods")" 1
    cat "$MNT/floods.rdd/log" >log
    (($(wc -c <log) < 1 << 20))
    assert_equal "$(sed -n '1p; $p' log)" $'first\nlast'
}

@test "work that nobody wants any more is killed, and work that somebody wants is not" {
    mount_with_gate
    script stuck $'from _gate import gate\nsc.parallelize([1], 1).map(lambda n: gate() or n)'
    script early $'from _gate import gate\ngate()\nsc.parallelize([1])'
    for name in stuck early; do
        rm -f waiting
        cat "$MNT/$name" 3>&- &
        eventually has_lines waiting 1
        kill -KILL $!
        eventually has_ended "$(<waiting)"
    done
    eventually stat_is tasks_running 0

    rm waiting
    cat "$MNT/stuck" 3>&- &
    local quitter=$!
    eventually has_lines waiting 1
    exec 5<"$MNT/stuck"
    cat <&5 >result 3>&- &
    eventually grep -q 'request_wait\|fuse' "/proc/$!/wchan"
    kill -TERM "$quitter"
    touch go
    wait $!
    exec 5<&-
    assert_equal "$(<result)" 1
}

@test "endless tasks in every worker starve no short job" {
    mount_with_gate --workers 2
    script endless $'from _gate import gate\nsc.range(8, numSlices=8).map(lambda n: gate())'
    cat "$MNT/endless" >/dev/null 3>&- &
    eventually has_lines waiting 2
    assert_mount_works
    assert_equal "$(status_of endless state)" running
    assert_equal "$(wc -l <waiting)" 2
    kill $!
}

@test "a killed daemon takes its workers with it, and loses no script" {
    mount_with_gate
    script stuck $'from _gate import gate\nsc.parallelize([1], 1).map(lambda n: gate() or n)'
    cat "$MNT/stuck" 2>/dev/null 3>&- &
    local reader=$! status=0
    eventually has_lines waiting 1
    kill_daemon
    wait "$reader" || status=$?
    assert_equal "$status" 1
    eventually has_ended "$(<waiting)"

    touch go
    mount_rddfs
    assert_equal "$(cat "$MNT/stuck")" 1
}

@test "SIGTERM during jobs ends everything cleanly" {
    mount_with_gate
    script stuck $'from _gate import gate\nsc.range(4, numSlices=4).map(lambda n: gate()).count()'
    cat "$MNT/stuck" 2>/dev/null 3>&- &
    eventually has_lines waiting 1
    stop_daemon
    while read -r pid; do
        eventually has_ended "$pid"
    done <waiting
}

@test "a full disk is ENOSPC, leaves nothing behind, and passes when there is room" {
    mount -t tmpfs -o size=4m,mode=700 tmpfs "$CACHE" || skip "only root can mount a small disk"
    mount_rddfs --cache-memory 1M --task-memory 1M --cache-disk 0
    script big $'import random\nsc.range(100000, numSlices=2).map(lambda n: random.Random(n).randbytes(99).hex()).sortBy(str)'
    run cat "$MNT/big.rdd/count"
    local complaint=$output why leftovers count
    why=$(error_of big)
    leftovers=$(find "$CACHE" -type f -size +0)
    mount -o remount,size=200m "$CACHE"
    count=$(cat "$MNT/big.rdd/count")
    unmount_rddfs
    eventually umount "$CACHE"

    assert_regex "$complaint" 'No space left on device'
    assert_regex "$why" 'No space left on device'
    assert_equal "$leftovers" ""
    assert_equal "$count" 100000
}

@test "running out of descriptors is an error that passes" {
    mount_rddfs
    script numbers 'sc.range(100000)'
    prlimit --pid "$DAEMON_PID" --nofile="$(find "/proc/$DAEMON_PID/fd" -type l | wc -l):"
    run -1 cat "$MNT/numbers"
    assert_regex "$(error_of numbers)" 'many open files'
    prlimit --pid "$DAEMON_PID" --nofile=1024:
    cmp "$MNT/numbers" <(seq 0 99999)
}

@test "a function that runs out of memory says so" {
    [[ ${RDDFS_SANITIZER:-} != address ]] || skip "the sanitizer aborts where malloc would fail"
    mount_rddfs
    script greedy 'sc.parallelize([1], 1).map(lambda n: len(bytearray(n << 60)))'
    run -1 cat "$MNT/greedy"
    assert_regex "$(error_of greedy)" MemoryError
    assert_mount_works
}

@test "a cycle of datasets is an error that names it" {
    mount_rddfs
    script a 'sc.rdd("b")'
    script b 'sc.rdd("c").map(str)'
    script c 'sc.rdd("a")'
    script self 'sc.rdd("self")'
    run -1 timeout 20 cat "$MNT/a"
    assert_regex "$(error_of a)" 'cycle.*c -> a -> b -> c'
    run -1 timeout 20 cat "$MNT/self"
    assert_regex "$(error_of self)" 'cycle.*self -> self'

    script c 'sc.parallelize([1])'
    assert_equal "$(cat "$MNT/a")" 1
}

@test "a cycle is still an error if one of its scripts is replaced while it forms" {
    mount_with_gate
    script a 'sc.rdd("b")'
    script b 'sc.rdd("c")'
    script c 'from _gate import gate; gate(); sc.rdd("a")'
    timeout 10 cat "$MNT/a" 2>complaint 3>&- &
    local reader=$!

    eventually test -e waiting
    script b 'sc.parallelize([1])'
    assert_equal "$(cat "$MNT/b")" 1
    touch go
    wait "$reader" || true
    assert_regex "$(<complaint)" 'Input/output error'
    assert_equal "$(cat "$MNT/a" "$MNT/c")" $'1\n1'
}

@test "a lineage of 1,000 steps computes and lists" {
    mount_rddfs
    script long <<'END'
rdd = sc.parallelize([0], 1)
for _ in range(999):
    rdd = rdd.map(lambda n: n + 1)
rdd
END
    assert_equal "$(cat "$MNT/long")" 999
    assert_equal "$(find "$MNT/long.rdd/lineage/" -type l | wc -l)" 1000
    assert_equal "$(cat "$MNT/long.rdd/lineage/0500-map/data")" 499
}

@test "diamonds 30 deep plan and list" {
    mount_rddfs
    script unions <<'END'
rdd = sc.parallelize([7], 1)
for _ in range(30):
    rdd = rdd.union(rdd)
rdd
END
    script joins <<'END'
rdd = sc.parallelize([("k", 1)], 1)
for _ in range(30):
    rdd = rdd.join(rdd, 1).mapValues(sum)
rdd
END
    assert_equal "$(find "$MNT/unions.rdd/lineage/" -type l | wc -l)" 31
    assert_equal "$(status_of unions partitions)" $((1 << 30))
    assert_equal "$(head -n 2 "$MNT/unions")" $'7\n7'
    run -2 ls "$MNT/unions.rdd/parts"
    assert_output --partial 'Value too large'
    assert_equal "$(cat "$MNT/unions.rdd/parts/part-1000000000")" 7
    assert_equal "$(cat "$MNT/joins")" $'k\t'$((1 << 30))
    assert_equal "$(grep -c -- '-> step' "$MNT/joins.rdd/lineage.dot")" 60
}

@test "diamonds of datasets run each script once, though their input never stands still" {
    mount_rddfs
    echo first >"$SOURCE/log"
    script d0 <<'END'
lines = sc.textFile("log", 1)
lines.getNumPartitions()
with open("log", "a") as log:
    print("another", file=log)
lines
END
    for n in 1 2 3 4; do
        script "left$n" "sc.rdd('d$((n - 1))')"
        script "d$n" "sc.rdd('d$((n - 1))').union(sc.rdd('left$n'))"
    done
    assert_equal "$(cat "$MNT/d4")" "$(yes first | head -n 16)"
    assert_equal "$(wc -l <"$SOURCE/log")" 2
}

@test "code and names stay text in lineage.dot" {
    mount_rddfs
    script "a\"b\\" 'sc.parallelize(["x"]).map(lambda s: s + "\"]; evil -> worse [\\N&lt;")'
    run -0 dot -Tplain "$MNT/a\"b\\.rdd/lineage.dot"
    assert_equal "$(grep -c '^node' <<<"$output")" 2
    assert_equal "$(grep -c '^edge' <<<"$output")" 1
}
