#!/usr/bin/env bats
# Followers of logs that are rotated, edited or missing, and of what a script only looks things up in.

load ../helpers
load following

# follow SCRIPT: mounts, and prints the dataset to `out` and through tail to `by_tail`.
follow() {
    mount_rddfs
    script lines "$1"
    start out cat "$MNT/lines.rdd/follow"
    start by_tail tail -s 0.02 -n +1 -f "$MNT/lines"
    SO_FAR=
}

# then_prints TEXT: both followers add this to what they have printed.
then_prints() {
    SO_FAR+=$1
    prints "$WORK/out" "$SO_FAR" && prints "$WORK/by_tail" "$SO_FAR"
}

# paused COMMAND...: neither follower looks until it is over. A stop ends a read that waits.
paused() {
    local pid

    kill -STOP "${FOLLOWERS[@]}"
    for pid in "${FOLLOWERS[@]}"; do
        eventually grep -q '^State:.T' "/proc/$pid/status"
    done
    "$@"
    kill -CONT "${FOLLOWERS[@]}"
}

holds_no_removed_file() {
    [[ -z $(find "/proc/$DAEMON_PID/fd" -lname "$WORK/*.log* (deleted)") ]]
}

@test "a log that is named alone is finished after its rotation, wherever it has gone" {
    mkdir "$SOURCE/old" elsewhere
    echo 1 >"$SOURCE/a.log"
    follow 'sc.textFile("a.log")'
    cd "$SOURCE"
    then_prints '1\n'
    paused eval 'echo 2 >>a.log; mv a.log a.log.1; echo 3 >a.log'
    then_prints '2\n3\n'

    # Its writer has not yet heard of the rotation.
    echo 4 >>a.log.1
    then_prints '4\n'
    paused eval 'echo 5 >>a.log; mv a.log ../elsewhere/a.log.1; echo 6 >a.log'
    then_prints '5\n6\n'
    paused eval 'echo 7 >>a.log; mv a.log a.log.1; gzip a.log.1; echo 8 >a.log'
    then_prints '7\n8\n'
    paused eval 'echo 9 >>a.log; cp a.log old/a.log.1; : >a.log; echo 10 >>a.log'
    then_prints '9\n10\n'
    eventually holds_no_removed_file
}

@test "a follower gets the files that came and went while it did not look" {
    echo never >"$SOURCE/a.log.1"
    echo 1 >"$SOURCE/a.log"
    follow 'sc.textFile("a.log")'
    cd "$SOURCE"
    then_prints '1\n'
    paused eval 'echo 2 >>a.log; mv a.log.1 a.log.4; mv a.log a.log.3
        echo 3 | gzip >a.log.2.gz; echo 4 >a.log.1; : >a.log'
    then_prints '2\n3\n4\n'

    # It was empty when it was last seen.
    paused eval 'echo 5 >>a.log; mv a.log.1 a.log.2; cp a.log a.log.1; : >a.log; echo 6 >>a.log'
    then_prints '5\n6\n'
}

@test "an empty log that is filled and rotated while the script runs is not missed" {
    echo 1 >"$SOURCE/a.log"
    mount_rddfs
    script lines <<'END'
import os
lines = sc.textFile("a.log")
if not lines.getNumPartitions() and not os.path.exists("a.log.2"):
    os.system("echo 2 >>a.log; mv a.log.1 a.log.2; mv a.log a.log.1; echo 3 >a.log")
lines
END
    exec 5<"$MNT/lines.rdd/follow"
    assert_equal "$(timeout 20 head -n 1 <&5)" 1
    mv "$SOURCE/a.log" "$SOURCE/a.log.1" && : >"$SOURCE/a.log"
    sleep 0.05 # so that it is older than the next look
    assert_equal "$(timeout 20 head -n 2 <&5)" $'2\n3'
    exec 5<&-
}

@test "a file that was missed is found behind a log that is compressed while the script runs" {
    echo 1 >"$SOURCE/a.log"
    mount_rddfs
    script lines <<'END'
import os
lines = sc.textFile("a.log")
if lines.getNumPartitions() and os.path.exists("a.log.2") and not os.path.exists("a.log.1.gz"):
    os.system("mv a.log a.log.1; gzip a.log.1")
lines
END
    exec 5<"$MNT/lines.rdd/follow"
    assert_equal "$(timeout 20 head -n 1 <&5)" 1
    mv "$SOURCE/a.log" "$SOURCE/a.log.3"
    echo 2 >"$SOURCE/a.log.2"
    echo 3 >"$SOURCE/a.log"
    assert_equal "$(timeout 20 head -n 2 <&5)" $'2\n3'
    exec 5<&-
}

@test "a log that comes and is rotated between two looks at its missing name is read" {
    echo 1 >"$SOURCE/a.log"
    follow 'sc.textFile("a.log")'
    cd "$SOURCE"
    then_prints '1\n'
    paused eval 'echo 2 >>a.log; mv a.log a.log.1'
    then_prints '2\n'
    mv a.log.1 a.log.2
    sleep 0.5 # lets the followers settle, or they may look again by chance
    kill -STOP "$DAEMON_PID"
    echo 3 >a.log && mv a.log a.log.1 && gzip a.log.1
    kill -CONT "$DAEMON_PID"
    then_prints '3\n'
}

@test "a follower waits for a name that is missing, or a link that dangles" {
    echo 1 | tee "$SOURCE/a.log" >"$SOURCE/one.log"
    ln -s one.log "$SOURCE/current"
    follow 'sc.textFile("a.log") + sc.textFile("current")'
    start alone cat "$MNT/in/a.log.rdd/follow"
    script total 'sc.rdd("lines").count()'
    start total cat "$MNT/total.rdd/follow"
    then_prints '1\n1\n'
    prints total '2\n'

    cd "$SOURCE"
    paused eval 'echo 2 >>a.log; mv a.log a.log.1; ln -sfn two.log current'
    then_prints '2\n'
    sleep 0.7 # longer than any other failure is borne
    paused eval 'seq 3 4 >a.log; echo 5 >two.log'
    then_prints '3\n4\n5\n'
    prints "$WORK/total" '2\n\f\n3\n'
    prints "$WORK/alone" '1\n2\n3\n4\n'

    script mistyped 'sc.textFile("b.log")'
    run -1 timeout 20 cat "$MNT/mistyped.rdd/follow"
    assert_regex "$(cat "$MNT/mistyped.rdd/error")" 'no such file or folder: b.log'
}

@test "a follower wakes when a link on the way to its input is pointed elsewhere" {
    mkdir "$SOURCE"/{one,two}
    echo 1 >"$SOURCE/one/a.log"
    echo 2 >"$SOURCE/two/a.log"
    ln -s one "$SOURCE/release"
    ln -s release/a.log "$SOURCE/current"
    follow 'sc.textFile("current")'
    then_prints '1\n'
    ln -sfn two "$SOURCE/release"
    then_prints '2\n'
}

@test "a form feed comes before anything is given again" {
    seq 3 >"$SOURCE/a.log"
    follow 'sc.textFile("a.log")'
    cd "$SOURCE"
    then_prints '1\n2\n3\n'
    paused eval 'sed -i 2d a.log; echo 4 >>a.log'
    then_prints '\f\n1\n3\n4\n'
    paused sed -i.bak 1d a.log
    then_prints '\f\n3\n4\n'
    paused sed -i 's/^/x/' a.log
    then_prints '\f\nx3\nx4\n'
    paused eval 'echo x4 >a.log'
    then_prints '\f\nx4\n'

    # Nothing is given again if the file is saved with more lines, or emptied for new ones.
    paused sed -i "\$a x5" a.log
    then_prints 'x5\n'
    paused eval 'echo 6 >a.log'
    then_prints '6\n'
}

@test "an edit in the middle of a growing file is noticed, unless the user has called it live" {
    seq 100000 >"$SOURCE/a.log"
    follow 'sc.textFile("a.log").filter(lambda line: not line.isdigit())'
    script live 'sc.textFile("a.log", live=True).filter(lambda line: not line.isdigit())'
    start live cat "$MNT/live.rdd/follow"
    echo first >>"$SOURCE/a.log"
    then_prints 'first\n' && prints live 'first\n'

    edit() {
        printf x | dd of="$SOURCE/a.log" bs=1 seek=300000 conv=notrunc status=none
        echo second >>"$SOURCE/a.log"
    }
    paused edit
    then_prints "\f\n$(grep '[a-z]' "$SOURCE/a.log")\n"
    prints live 'first\nsecond\n'
}

@test "a follower agrees with cat on a table that the script looks things up in" {
    printf 'ann\nbob' >"$SOURCE/bad"
    printf 'ann\nbob\ncy\n' >"$SOURCE/a.log"
    follow $'bad = set(sc.textFile("bad").collect())\nsc.textFile("a.log").filter(lambda l: l not in bad)'
    script joined 'sc.textFile("a.log").intersection(sc.textFile("bad")).sortBy(str)'
    printf '# each: a.log\ngrep -vxFf bad\n' >"$MNT/ctl/opened.rdd.sh"
    start joined cat "$MNT/joined.rdd/follow"
    start opened cat "$MNT/opened.rdd/follow"
    then_prints 'cy\n' && prints joined 'ann\nbob\n' && prints opened 'cy\n'

    printf 'bob\ndi\ne' >>"$SOURCE/a.log"
    then_prints 'di\n' && prints opened 'cy\ndi\n'
    paused sed -i s/bob/cy/ "$SOURCE/bad"
    then_prints '\f\nbob\nbob\ndi\n'
    prints joined 'ann\nbob\n\f\nann\ncy\n'
    prints opened 'cy\ndi\n\f\nbob\nbob\ndi\n'
}

@test "a follower agrees with cat on a function that keeps state" {
    printf 'a\nb\na\n' >"$SOURCE/a.log"
    follow $'seen = set()\nsc.textFile("a.log", 1).filter(lambda l: l not in seen and not seen.add(l))'
    then_prints 'a\nb\n'
    script parted $'seen = set()\nsc.textFile("a.log", 1).mapPartitions(lambda ls: [l for l in ls if l not in seen and not seen.add(l)])'
    start parted cat "$MNT/parted.rdd/follow"
    prints parted 'a\nb\n'
    printf 'b\nc\n' >>"$SOURCE/a.log"
    then_prints 'c\n' && prints parted 'a\nb\nc\n'
}

@test "a follower of a pipe finishes a log that is rotated" {
    echo a >"$SOURCE/a.log"
    follow 'sc.textFile("a.log").pipe("tr a-z A-Z")'
    cd "$SOURCE"
    then_prints 'A\n'
    paused eval 'echo b >>a.log; mv a.log a.log.1; echo c >a.log'
    then_prints 'B\nC\n'
}

@test "a follower of a total gets past a line that is half written" {
    printf '{"n": 1}\n{"n"' >"$SOURCE/a.jsonl"
    follow 'sc.jsonFile("a.jsonl").map(lambda row: ("n", row["n"])).reduceByKey(max)'
    then_prints 'n\t1\n'
    printf ': 2}\n{"n": 3' >>"$SOURCE/a.jsonl"
    then_prints '\f\nn\t2\n'
}

# rotate_while_following PATH DIRECTIVE...: the writer goes on in the old file until it is told.
rotate_while_following() {
    local round

    command -v logrotate >/dev/null || [[ ${CI:-} == true ]] || skip "logrotate is not installed"
    mkdir "$SOURCE/old"
    printf '%s\n' "$SOURCE/a.log {" 'rotate 30' "${@:2}" '}' >logrotate.conf
    seq 1000 >"$SOURCE/a.log"
    follow "sc.textFile('$1')"
    eventually test -s out -a -s by_tail
    for round in {1..12}; do
        seq $((round * 1000 + 1)) $((round * 1000 + 1000)) >>"$SOURCE/a.log"
        logrotate --force --state logrotate.state logrotate.conf
    done
    seq 13000 >expected
    eventually cmp -s out expected || fail "$(diff out expected | head; cat out.err)"
    eventually cmp -s by_tail expected || fail "$(diff by_tail expected | head; cat by_tail.err)"
}

@test "a follower has every line once while logrotate compresses and does not create" {
    rotate_while_following a.log nocreate compress
}

@test "a follower has every line once while logrotate copies and truncates" {
    rotate_while_following a.log copytruncate compress delaycompress
}

@test "a follower has every line once while logrotate moves the files to its olddir" {
    rotate_while_following 'a.log*' create compress 'olddir old'
}
