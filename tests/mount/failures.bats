#!/usr/bin/env bats
# A failure cannot be overlooked, and says where it happened.

load ../helpers

setup() {
    make_folders
    mount_rddfs
}

@test "a failed dataset exists, does not look empty, and fails whoever reads it" {
    script part1.csv '[(1, 2)]'
    script part2.csv 'sc.range(40001, numSlices=2).map(lambda n: (n, 1 // (n - 40000)))'
    script part3.csv 'syntax error'

    for file in mnt/part[23].csv mnt/part2.csv.rdd/{data,count,parts/part-00001}; do
        assert [ -f "$file" -a -s "$file" ]
        run ! cat "$file"
        run ! wc -c "$file"
        run ! tail -n 1 "$file"
        run ! cp "$file" copy
        run ! tar cf archive "$file"
        run ! head -c "$(stat -c %s "$file")" "$file"
        rm -f copy
    done
    run -0 python3 -c 'import glob, os; print(sum(map(os.path.isfile, glob.glob("mnt/*.csv"))))'
    assert_output 3
    run -0 ls -l mnt/part2.csv
    refute_regex "$output" ' 0 '
}

@test "error keeps the last failure through changes, until a run has succeeded" {
    echo bad >"$SOURCE/log"
    script lazy 'sc.textFile("log").map(int)'
    script eager 'sc.textFile("log").map(int).sum()'
    run -1 cat mnt/lazy
    run -1 cat mnt/eager

    for line in 1 2; do
        echo "$line" >>"$SOURCE/log"
        for name in lazy eager; do
            assert_regex "$(<mnt/$name.rdd/error)" "ValueError.*log, line 1: bad"
            assert_equal "$(status_of $name state)" failed
        done
    done
    assert_equal "$(grep -c ^failed mnt/sys/jobs)" 2

    echo 7 >"$SOURCE/log"
    assert [ -s mnt/lazy.rdd/error -a -s mnt/eager.rdd/error ]
    assert_equal "$(cat mnt/lazy mnt/eager mnt/{lazy,eager}.rdd/error)" $'7\n7'
}

@test "a failure reaches error though a newer version began while it was being read" {
    echo bad >"$SOURCE/log"
    script numbers 'sc.textFile("log", 1).map(int)'
    exec 5<mnt/numbers
    echo 1 >>"$SOURCE/log"
    assert_equal "$(<mnt/numbers.rdd/error)" ""

    run -1 cat <&5
    exec 5<&-
    assert_regex "$(<mnt/numbers.rdd/error)" ValueError
}

@test "a piped command that is killed fails, and one that exits fails only with checkCode" {
    script killed $'sc.parallelize([1], 1).pipe("/bin/sh -c \'echo half; kill -9 $$\'")'
    script lenient $'sc.parallelize([1], 1).pipe("/bin/sh -c \'echo all; exit 3\'")'

    run -1 cat mnt/killed
    run -1 cat mnt/killed
    assert_regex "$(<mnt/killed.rdd/error)" "/bin/sh was killed by signal 9"
    assert_equal "$(<mnt/lenient)" all
}

@test "an exception after a shuffle shows its record, or its key" {
    local pairs='sc.parallelize([("k%d" % n, n - 700) for n in range(999)], 3)'
    local summed="$pairs.reduceByKey(lambda a, b: a + b)" record="in the record ('k700', 0)"

    while IFS='|' read -r text expected; do
        script failing "$text"
        run -1 cat mnt/failing
        run -0 cat mnt/failing.rdd/error
        assert_line "  $expected"
    done <<END
$summed.mapValues(lambda n: 1 // n)|$record
$summed.mapPartitions(lambda pairs: (1 // n for _, n in pairs))|$record
$summed.union($summed).coalesce(1).sortBy(lambda pair: 1 / pair[1])|$record
$pairs.groupByKey().mapValues(lambda group: 1 // sum(group))|in the record ('k700', [0])
sc.parallelize([("a", 1), ("a", "x")], 2).reduceByKey(lambda a, b: a + b)|for the key 'a'
END
}

@test "a sum that cannot be made does not fail its dataset" {
    script words 'sc.parallelize(["a", "b"], 1)'
    run -1 cp -r mnt/words.rdd/{data,sum} .

    assert_equal "$(status_of words state)" cached
    assert_regex "$(<mnt/words.rdd/error)" "TypeError.*for sum"
    run -1 grep words mnt/sys/jobs

    script broken 'sc.parallelize([0], 1).map(lambda n: 1 / n)'
    run -1 cat mnt/broken mnt/broken.rdd/sum
    assert_equal "$(status_of broken state)" failed
}

@test "sys/error has the latest failure, and a deleted script's is forgotten" {
    assert_equal "$(<mnt/sys/error)" ""
    script first 'sc.parallelize([0], 1).map(lambda n: 1 / n)'
    script second 'missing'
    run -1 cat mnt/first mnt/second
    assert_regex "$(<mnt/sys/error)" "^second: NameError"

    rm mnt/ctl/second.py
    assert_regex "$(<mnt/sys/error)" "^first: ZeroDivisionError"
    assert_equal "$(grep ^failed mnt/sys/jobs | cut -f2)" first
}

@test "error says when its failure is from before an edit, here or upstream" {
    echo bad >"$SOURCE/log"
    script parent 'sc.textFile("log").map(int)'
    script child 'sc.rdd("parent").map(abs)'
    run -1 cat mnt/parent mnt/child
    echo 1 >>"$SOURCE/log"
    assert_regex "$(<mnt/parent.rdd/error)" "^ValueError"

    script parent 'sc.textFile("log").map(float)'
    for name in parent child; do
        assert_regex "$(<mnt/$name.rdd/error)" "^From before the script was edited.*int()"
        run -1 cat mnt/$name
        assert_regex "$(<mnt/$name.rdd/error)" "^ValueError.*float"
    done
}

# on_terminal COMMAND: what a shell command shows on a terminal of its own.
on_terminal() {
    python3 -c 'import pty, sys; pty.spawn(["sh", "-c", sys.argv[1]])' "$1" </dev/null | tr -d '\r'
}

@test "the reason for a failed read reaches the reader's terminal, once and harmlessly" {
    printf 'a \033[2J \302\233 é\n' >"$SOURCE/log"
    script bad $'def fail(line): raise OSError(line)\nsc.textFile("log").map(fail)'

    run -0 on_terminal 'cat mnt/bad mnt/bad'
    assert_line --index 0 'rddfs: bad: OSError: a \x1b[2J \xc2\x9b é'
    assert_line --partial "log, line 1"
    assert_equal "$(grep -c ^rddfs: <<<"$output") $(grep -c ^cat: <<<"$output")" "1 2"
    refute_output --partial $'\033'
    assert_regex "$(on_terminal 'wc -l mnt/bad')" "^rddfs: bad: OSError"

    run -0 on_terminal 'cat mnt/bad 2>file; cat mnt/bad 2>&1 | cat; cat file'
    refute_output --partial rddfs:
    remount_rddfs --quiet
    assert_equal "$(on_terminal 'cat mnt/bad')" "cat: mnt/bad: Input/output error"
}

@test "a terminal that takes no more output holds up no reader" {
    script bad '1 / 0'
    run -0 timeout 20 python3 - <<'END'
import os, pty, termios
_, terminal = pty.openpty()
termios.tcflow(terminal, termios.TCOOFF)
os.dup2(terminal, 2)
try:
    open("mnt/bad").read()
except OSError as error:
    print(error.strerror)
END
    assert_output "Input/output error"
}
