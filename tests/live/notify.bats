#!/usr/bin/env bats
# inotify events on datasets, and the tools that wait for them.

load ../helpers
load following

RUST_TAIL=/usr/lib/cargo/bin/coreutils/tail

require() {
    command -v "$1" >/dev/null || [[ ${CI:-} == true ]] || skip "$1 is not installed"
}

# watch_with OUTPUT ARGUMENT...: inotifywait, once it is ready.
watch_with() {
    start "$1" inotifywait -m "${@:2}"
    eventually grep -q established "$1.err"
}

has_lines() {
    (($(wc -l <"$1") >= $2))
}

@test "a file that was read raises events as it goes out of date, and nothing is computed" {
    local tasks

    require inotifywait
    echo 1 >"$SOURCE/a.log"
    mount_rddfs
    script lines 'sc.textFile("a.log")'
    script other 'sc.range(3)'
    watch_with file -e modify "$MNT/lines"
    watch_with folder -e close_write --format %f "$MNT"
    watch_with count -e modify "$MNT/lines.rdd/count"
    cat "$MNT/lines" "$MNT/other" "$MNT/lines" >/dev/null
    tasks=$(stat_of partitions_computed)
    assert_equal "$(cat file folder count)" ''

    echo 2 >>"$SOURCE/a.log"
    eventually has_lines file 1 && eventually has_lines count 1
    echo 3 >>"$SOURCE/a.log"
    eventually has_lines file 2
    assert_equal "$(sort -u folder)" lines
    assert_stat partitions_computed "$tasks"

    script other 'sc.range(4)'
    eventually grep -q other folder
    run ! touch -m "$MNT/lines"
}

@test "entr runs its command when a dataset changes" {
    require entr
    echo 1 >"$SOURCE/a.log"
    mount_rddfs
    script lines 'sc.textFile("a.log")'
    # shellcheck disable=SC2016 # the inner shell expands it
    start out bash -c 'exec entr -n cat "$0" <<<"$0"' "$MNT/lines"
    prints out '1\n'

    # It drops the events that come while the command runs.
    shows_more() {
        echo 2 >>"$SOURCE/a.log" && sleep 0.2 && grep -q 2 out
    }
    eventually shows_more
}

@test "the tail that is written in Rust follows, through a rotation too" {
    require "$RUST_TAIL"
    seq 3 >"$SOURCE/a.log"
    mount_rddfs
    script lines 'sc.textFile("a.log")'
    start by_descriptor "$RUST_TAIL" -f "$MNT/lines"
    start by_name "$RUST_TAIL" -n +1 -F "$MNT/lines"
    prints by_descriptor '1\n2\n3\n' && prints by_name '1\n2\n3\n'

    echo 4 >>"$SOURCE/a.log"
    prints by_descriptor '1\n2\n3\n4\n'
    echo 5 >>"$SOURCE/a.log" && mv "$SOURCE/a.log" "$SOURCE/a.log.1" && echo 6 >"$SOURCE/a.log"
    prints by_descriptor '1\n2\n3\n4\n5\n6\n' && prints by_name '1\n2\n3\n4\n5\n6\n'
    assert_equal "$(cat ./*.err)" ''
}
