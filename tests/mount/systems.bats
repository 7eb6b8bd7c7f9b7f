#!/usr/bin/env bats
# Systems that lack something, or that are set up in their own ways.

load ../helpers

setup_file() {
    cc -o "$BATS_FILE_TMPDIR/confine" "$ROOT/tests/mount/confine.c"
}

# wrap FILE COMMAND...: makes FILE a program that runs the command with its own arguments added.
wrap() {
    mkdir -p "$(dirname "$1")"
    printf '#!/bin/sh\nexec %s "$@"\n' "${*:2}" >"$1"
    chmod +x "$1"
}

# mount_with_python_lacking LACK: see confine.c.
mount_with_python_lacking() {
    wrap python "$BATS_FILE_TMPDIR/confine" "$1" "${PYTHON:-/usr/bin/python3}"
    mount_rddfs --python "$WORK/python"
}

holds() {
    [[ $(<"mnt/$1") == "$2" ]]
}

@test "before Linux 5.19, other programs are observed all the same" {
    echo 1 >"$SOURCE/f"
    mount_with_python_lacking killable
    echo 'cat f' >mnt/ctl/shell.rdd.sh

    assert holds shell 1
    echo 2 >"$SOURCE/f"
    assert holds shell 2
    assert_equal "$(<mnt/shell.rdd/log)" ""
}

@test "without a listener, Python is still tracked, and other code is good for a second" {
    echo 1 >"$SOURCE/f"
    mount_with_python_lacking listener
    script python <<'END'
import os
sizes = lambda _: (open("f").read().strip(), len(os.listdir()), os.path.exists("g"),
                   sum(entry.stat().st_size for entry in os.scandir()))
sc.range(1, numSlices=1).map(sizes).map(lambda fields: " ".join(map(str, fields)))
END
    script library 'import ctypes, os; int(os.read(ctypes.CDLL(None).open(b"f", 0), 9))'
    echo 'cat f' >mnt/ctl/shell.rdd.sh
    assert_equal "$(cat mnt/{python,library,shell} | xargs)" "1 1 False 2 1 1"

    echo 22 >"$SOURCE/f"
    touch "$SOURCE/g"
    assert holds python "22 2 True 3"
    run -1 grep untracked mnt/python.rdd/status
    eventually holds shell 22
    eventually holds library 22
    assert_equal "$(status_of shell untracked)" "bash is not observed here"
    assert_regex "$(<mnt/shell.rdd/log)" $'^rddfs: seccomp\\(\\) is refused here[^\n]*$'
}

@test "a cache folder without nameless files keeps results and takes spills" {
    ((EUID == 0)) || skip "fusermount3 would not get its rights"
    wrap bin/rddfs "$BATS_FILE_TMPDIR/confine" nameless "$BUILD/bin/rddfs"
    mkdir -p "$CACHE/v1/drafts"
    touch -d yesterday "$CACHE/v1/drafts/abandoned"

    PATH=$WORK/bin:$PATH mount_rddfs --cache-memory 256K
    script numbers 'sc.range(200000, numSlices=1)'
    cmp mnt/numbers <(seq 0 199999)
    assert [ "$(stat_of spill_bytes)" -gt 0 ]

    PATH=$WORK/bin:$PATH remount_rddfs
    cmp mnt/numbers <(seq 0 199999)
    assert_stat partitions_computed 0
    assert_equal "$(find "$CACHE" -name 'spill*' -o -path '*/drafts/*')" ""
}

# shellcheck disable=SC2016 # the shim expands it
@test "Python is chosen in the folder where the mount is made, and imports nothing from there" {
    echo chosen >.python-version
    echo 'raise SystemExit("the wrong json")' >json.py
    wrap python env 'VERSION=$(cat .python-version)' "${PYTHON:-/usr/bin/python3}"
    mount_rddfs --python "$WORK/python"

    script version 'import os; os.environ["VERSION"]'
    assert holds version chosen
}

@test "a reader outside the mount's PID namespace gets the right bytes, and the log says so once" {
    unshare --pid --fork --mount-proc true 2>/dev/null || skip "there are no PID namespaces here"
    require_fuse
    timeout -s KILL 60 unshare --pid --fork --kill-child --mount-proc \
        rddfs -f --ctl "$CTL" --cache-dir "$CACHE" "$SOURCE" "$MNT" 3>&- &
    eventually pgrep -f "^rddfs .*$MNT" >daemon
    inner=/proc/$(<daemon)/root$MNT
    eventually test -d "$inner/ctl"

    echo $'import time\nsc.range(3, numSlices=3).map(lambda n: time.sleep(0.05) or n)' >"$CTL/slow.py"
    run python3 - "$inner/slow" <<'END'
import os, signal, sys
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
print(os.path.getsize(sys.argv[1]), *open(sys.argv[1]).read().split())
signal.setitimer(signal.ITIMER_REAL, 0)
END
    streamed=$(xargs <"$inner/slow") log=$(<"$inner/slow.rdd/log")
    kill "$(<daemon)"
    wait $!

    assert_equal "$output, $streamed" "6 0 1 2, 0 1 2"
    assert_regex "$log" $'^rddfs: a reader outside[^\n]*$'
}

# shellcheck disable=SC2016 # the inner shell expands these
@test "a mountpoint that AppArmor refuses is named as the cause" {
    unshare --mount true 2>/dev/null || skip "there are no mount namespaces here"
    require_fuse
    printf '#!/bin/sh\necho "fusermount3: mount failed: Permission denied" >&2\nexit 1\n' >refusing
    chmod +x refusing

    run timeout 20 unshare --mount sh -c 'mount --bind refusing "$(command -v fusermount3)" && exec "$@"' \
        - rddfs -f --ctl "$CTL" --cache-dir "$CACHE" "$SOURCE" "$MNT"
    assert_failure 1
    assert_output --regexp '^rddfs: .*AppArmor.*/mnt'
}
