# What every bats file loads: a private set of folders for each test, and a mount over them.
#
#   $WORK     holds the rest, and is the working folder     $CTL    where ctl/ is kept
#   $SOURCE   the inputs                                    $CACHE  the disk cache
#   $MNT      the mountpoint                                $ROOT   the checkout
#
# A file with a setup() or teardown() of its own calls make_folders and clean_up from them.
# RDDFS_BUILD picks the build folder. RDDFS_TEST_OPTIONS, such as --no-native, go to every mount
# and submit, before the test's own. A daemon is killed after RDDFS_TEST_SECONDS, which frees
# whatever hangs on its mount.

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
BUILD=$(cd "$ROOT" && realpath -m "${RDDFS_BUILD:-build}")
PATH=$BUILD/bin:$PATH
read -ra TEST_OPTIONS <<<"${RDDFS_TEST_OPTIONS:-}"
: "${RDDFS_TEST_SECONDS:=120}"

setup() {
    make_folders
}

teardown() {
    clean_up
}

make_folders() {
    WORK=$(realpath "$(mktemp -d "${TMPDIR:-/tmp}/rddfs-test.XXXXXX")")
    SOURCE=$WORK/source CTL=$WORK/ctl CACHE=$WORK/cache MNT=$WORK/mnt
    export XDG_DATA_HOME=$WORK/xdg-data XDG_CACHE_HOME=$WORK/xdg-cache
    unset PYSPARK_PYTHON
    mkdir "$SOURCE" "$MNT"
    mkdir -m 700 "$CTL" "$CACHE"
    cd "$WORK" || return
}

clean_up() {
    local status=0 leftover

    cd /
    if [[ -n ${DAEMON_PID:-} ]]; then
        stop_daemon || status=1
    fi
    while read -r leftover; do
        fusermount3 -uz "$leftover"
    done < <(findmnt -ln -t fuse.rddfs -o TARGET | grep -F "$WORK/")
    chmod -R u+rwX "$WORK"
    rm -rf "$WORK"
    return "$status"
}

# eventually COMMAND...: tries for about thirty seconds, until it succeeds.
eventually() {
    local deadline=$((SECONDS + 30)) pause=10

    until "$@"; do
        ((SECONDS < deadline)) || fail "never came true: $*" || return
        sleep "${pause}e-3"
        pause=$((pause < 100 ? pause * 2 : 100)) # asking often takes the cores from the daemon
    done
}

require_fuse() {
    local reason="mounting needs fusermount3 and a /dev/fuse that this user can open"

    if command -v fusermount3 >/dev/null && (: <>/dev/fuse) 2>/dev/null && [[ -c /dev/fuse ]]; then
        return
    fi
    [[ ${CI:-} != true ]] || fail "$reason" || return
    skip "$reason"
}

# is_mounted [FOLDER]: asks the mount table, so that it never waits for a daemon.
is_mounted() {
    local folder=${1:-$MNT}

    grep -qF " ${folder// /\\040} fuse.rddfs " /proc/self/mounts
}

is_unmounted() {
    ! is_mounted "${1:-$MNT}"
}

# has_ended PID: a zombie has ended too.
# Its descriptors stay open until the last of its threads has ended.
has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$1"/task/*/status
}

# Whether a process sleeps until the daemon answers.
is_blocked() {
    grep -q request_wait_answer "/proc/$1/wchan" && sleep 0.02 &&
        grep -q request_wait_answer "/proc/$1/wchan"
}

is_mounted_or_ended() {
    is_mounted "$MNT" || has_ended "$DAEMON_JOB"
}

# mount_rddfs [OPTION...]: mounts $SOURCE on $MNT, and sets $DAEMON_PID.
mount_rddfs() {
    require_fuse
    # shellcheck disable=SC2016 # the inner shell expands these
    timeout --foreground -s KILL "$RDDFS_TEST_SECONDS" \
        sh -c 'echo $$ >"$0"; exec "$@"' "$WORK/daemon.pid" \
        rddfs -f --ctl "$CTL" --cache-dir "$CACHE" "${TEST_OPTIONS[@]}" "$@" "$SOURCE" "$MNT" \
        </dev/null &>"$WORK/daemon.log" 3>&- &
    DAEMON_JOB=$!
    eventually is_mounted_or_ended
    is_mounted "$MNT" || fail "rddfs did not mount: $(<"$WORK/daemon.log")" || return
    DAEMON_PID=$(<"$WORK/daemon.pid")
}

# Waits for the daemon to end, which it must do with status 0 and without a word.
await_daemon() {
    local status=0

    eventually has_ended "$DAEMON_PID" || kill -KILL "$DAEMON_PID"
    wait "$DAEMON_JOB" || status=$?
    DAEMON_PID=
    if ((status != 0)) || [[ -s $WORK/daemon.log ]]; then
        fail "rddfs ended with status $status and said: $(<"$WORK/daemon.log")"
    fi
}

unmount_rddfs() {
    eventually fusermount3 -uq "$MNT"
    await_daemon
}

# remount_rddfs [OPTION...]
remount_rddfs() {
    unmount_rddfs
    mount_rddfs "$@"
}

# Ends the daemon with SIGTERM, which works while files are open.
stop_daemon() {
    kill -TERM "$DAEMON_PID" 2>/dev/null || true
    await_daemon
}

# Ends the daemon as a crash would, and waits until the mountpoint is free again.
kill_daemon() {
    kill -KILL "$DAEMON_PID"
    wait "$DAEMON_JOB" || true
    DAEMON_PID=

    # fusermount3 3.14.0 removes a dead mount by itself only for root.
    ((EUID == 0)) || fusermount3 -uzq "$MNT" || true
    eventually is_unmounted "$MNT"
}

# submit [OPTION...] SCRIPT [ARGUMENT...]
submit() {
    timeout "$RDDFS_TEST_SECONDS" rddfs-submit --cache-dir "$CACHE" "${TEST_OPTIONS[@]}" "$@"
}

# script NAME [TEXT]: saves ctl/NAME.py through the mount, from TEXT or standard input.
script() {
    if (($# > 1)); then
        printf '%s\n' "$2" >"$MNT/ctl/$1.py"
    else
        cat >"$MNT/ctl/$1.py"
    fi
}

# value_of KEY FILE: from a file of `key: value` lines, which must have the key.
value_of() {
    awk -v key="$1:" '$1 == key { sub(/^[^:]*: */, ""); print; found = 1 } END { exit !found }' "$2"
}

# stat_of KEY: a counter from sys/stats.
stat_of() {
    value_of "$1" "$MNT/sys/stats"
}

# status_of NAME KEY: a line of NAME.rdd/status.
status_of() {
    value_of "$2" "$MNT/$1.rdd/status"
}

# stat_is KEY VALUE: for `eventually`.
stat_is() {
    [[ $(stat_of "$1") == "$2" ]]
}

# assert_stat KEY VALUE
assert_stat() {
    assert_equal "$1: $(stat_of "$1")" "$1: $2"
}

# For a test that asserts native counters.
require_native() {
    [[ " ${TEST_OPTIONS[*]} " != *" --no-native "* ]] || skip "native execution is turned off"
}
