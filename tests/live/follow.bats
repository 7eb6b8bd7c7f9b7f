#!/usr/bin/env bats
# Following a dataset as its inputs grow: tail -f, tail -F and NAME.rdd/follow.

load ../helpers
load following

context_switches() {
    cat /proc/"$DAEMON_PID"/task/*/status 2>/dev/null |
        awk '/^voluntary_ctxt_switches/ { n += $2 } END { print n }'
}

is_idle() {
    local before

    before=$(context_switches)
    sleep 0.6
    (($(context_switches) == before))
}

@test "followers print each line once and in order, through appends and rotations" {
    local log=$SOURCE/a.log text='E ONE\nE TWO\n'

    printf 'E one\nfine\nE two\n' >"$log"
    mount_rddfs
    script errors 'sc.textFile("a.log*").filter(lambda l: l.startswith("E")).map(str.upper)'
    follow_in_three_ways errors
    all_print "$text"

    printf 'E three\nE fo' >>"$log"
    all_print "${text}E THREE\n"
    assert_equal "$(tail -n 1 "$MNT/errors")" 'E FO'
    printf 'ur\n' >>"$log"
    text+='E THREE\nE FOUR\n'
    all_print "$text"

    echo 'E five' >>"$log" && mv "$log" "$log.1" && echo 'E one' >"$log"
    text+='E FIVE\nE ONE\n'
    all_print "$text"
    gzip "$log.1" && echo 'E six' >>"$log"
    text+='E SIX\n'
    all_print "$text"
    cp "$log" "$log.0" && : >"$log" && echo 'E seven' >>"$log"
    text+='E SEVEN\n'
    all_print "$text"
    assert_equal "$(cat ./*.err)" ''
}

@test "tail finds its last lines in a log that grows while it looks for them" {
    seq 100000 >"$SOURCE/a.log"
    mount_rddfs
    script lines 'sc.textFile("a.log")'
    # shellcheck disable=SC2016 # the inner shell expands it
    start writer bash -c 'for ((n = 100001; ; n++)); do echo "$n" && sleep 0.002; done >>source/a.log'
    start last tail -s 0.05 -n 20000 -f "$MNT/lines"
    eventually awk 'END { exit NR < 20020 }' last || fail "$(<last.err)"
    head -n 20020 last | awk 'NR > 1 && $0 != previous + 1 { exit 1 } { previous = $0 }'
}

@test "a follower that was paused catches up in order, and nothing is computed for it meanwhile" {
    local log=$SOURCE/a.log tasks

    seq 3 >"$log"
    mount_rddfs
    script lines 'sc.textFile("a.log*", live=True)'
    exec 5<"$MNT/lines.rdd/follow" 6<"$MNT/lines"
    assert_equal "$(head -c 6 <&5)" "$(seq 3)"

    tasks=$(stat_of partitions_computed)
    seq 4 200000 >>"$log" && mv "$log" "$log.2" && gzip "$log.2"
    seq 200001 200005 >"$log.1"
    seq 200006 200009 >"$log"
    assert_stat partitions_computed "$tasks"
    cmp <(timeout 20 head -n 200006 <&5) <(seq 4 200009)
    assert_equal "$(cat <&6)" "$(seq 3)"

    # The log is empty when it is last seen, and is then filled twice.
    : >"$log"
    echo first >>"$log.1"
    assert_equal "$(timeout 20 head -n 1 <&5)" first
    echo second >"$log.0"
    echo third >>"$log"
    assert_equal "$(timeout 20 head -n 2 <&5)" $'second\nthird'
    exec 5<&- 6<&-
}

@test "a CSV file has its header once, and its columns stay" {
    : >"$SOURCE/a.jsonl"
    mount_rddfs
    script base 'sc.jsonFile("a.jsonl*")'
    script table.csv 'sc.rdd("base").mapPartitions(list)'
    start rows cat "$MNT/table.csv.rdd/follow"
    echo '{"a": 1, "b": 2}' >>"$SOURCE/a.jsonl"
    prints rows 'a,b\n1,2\n'
    mv "$SOURCE/a.jsonl" "$SOURCE/a.jsonl.1"
    echo '{"b": 4, "a": 3}' >"$SOURCE/a.jsonl"
    prints rows 'a,b\n1,2\n3,4\n'
}

@test "a shell script is run on the new lines" {
    echo 'E one' >"$SOURCE/a.log"
    mount_rddfs
    printf '# each: a.log*\ngrep E\n' >"$MNT/ctl/errors.rdd.sh"
    start errors cat "$MNT/errors.rdd/follow"
    prints errors 'E one\n'
    mv "$SOURCE/a.log" "$SOURCE/a.log.1"
    printf 'fine\nE two\n' >"$SOURCE/a.log"
    prints errors 'E one\nE two\n'
}

@test "a record of several lines is given once the next begins" {
    printf '1 a\n b\n2 c\n' >"$SOURCE/a.log"
    mount_rddfs
    script traces 'sc.textFile("a.log", record_start=r"\d").map(lambda r: r.replace("\n", ""))'
    start traces cat "$MNT/traces.rdd/follow"
    prints traces '1 a b\n'
    printf ' d\n3 e\n' >>"$SOURCE/a.log"
    prints traces '1 a b\n2 c d\n'
}

@test "a dataset with a shuffle is given whole whenever it has changed, after a form feed" {
    printf 'a\nskip\n' >"$SOURCE/a.log"
    mount_rddfs
    script counts <<'END'
words = sc.textFile("a.log").filter(lambda word: word != "skip")
words.map(lambda word: (word, 1)).reduceByKey(lambda a, b: a + b).sortByKey()
END
    follow_in_three_ways counts
    start count tail -s 0.05 -f "$MNT/in/a.log.rdd/count"
    all_print 'a\t1\n'
    prints count '2\n'
    echo skip >>"$SOURCE/a.log"
    prints count '2\n\f\n3\n'
    echo b >>"$SOURCE/a.log"
    all_print 'a\t1\n\f\na\t1\nb\t1\n'
}

@test "a follower gets an error when its script is edited, or fails" {
    echo 1 >"$SOURCE/a.log"
    mount_rddfs
    script edited 'sc.textFile("a.log")'
    script failing 'sc.textFile("a.log").map(int)'
    start edited cat "$MNT/edited.rdd/follow"
    start by_cat cat "$MNT/failing.rdd/follow"
    start by_tail tail -s 0.05 -f "$MNT/failing"
    prints edited '1\n' && prints by_cat '1\n' && prints by_tail '1\n'

    script edited 'sc.textFile("a.log").map(len)'
    eventually grep -q 'Stale file handle' edited.err
    assert_regex "$(cat "$MNT/edited.rdd/error")" 'edited or removed while'

    echo oops >>"$SOURCE/a.log"
    eventually grep -q 'Input/output error' by_cat.err
    eventually grep -q 'Input/output error' by_tail.err
    assert_regex "$(cat "$MNT/failing.rdd/error")" 'a.log, line 2: oops'
}

@test "follow is not listed, waits at no cost, and ends at any signal or with the mount" {
    echo 1 >"$SOURCE/a.log"
    mount_rddfs
    script lines 'sc.textFile("a.log")'
    run ls "$MNT/lines.rdd"
    refute_line follow

    start first cat "$MNT/lines.rdd/follow"
    start second cat "$MNT/lines.rdd/follow"
    prints first '1\n' && prints second '1\n'
    # That sanitizer has a thread of its own, which never rests.
    [[ ${RDDFS_SANITIZER:-} == thread ]] || eventually is_idle
    kill -TERM "${FOLLOWERS[0]}"
    eventually has_ended "${FOLLOWERS[0]}"

    run -3 timeout 20 /usr/bin/python3 -c '
import signal, sys
signal.signal(signal.SIGALRM, lambda *_: sys.exit(3))
file = open(sys.argv[1])
assert file.readline() == "1\n"
signal.setitimer(signal.ITIMER_REAL, 0.05)
file.readline()' "$MNT/lines.rdd/follow"

    stop_daemon
    eventually has_ended "${FOLLOWERS[1]}"
}
