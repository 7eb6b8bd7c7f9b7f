#!/usr/bin/env bats
# rddfs-cat: datasets without a mount, and beside one.

load ../helpers

setup() {
    make_folders
    export TMPDIR=$WORK/tmp
    mkdir "$TMPDIR"
    printf '%s\n' 'a.example 200' 'b.example 503' 'a.example 500' >"$SOURCE/log"
    cat >"$CTL/requests.py" <<'END'
sc.textFile("log").map(str.split).map(lambda f: {"host": f[0], "status": int(f[1])})
END
    echo 'sc.rdd("requests").filter(lambda r: r["status"] >= 500)' >"$CTL/failures.py"
    echo 'sc.rdd("failures").sortBy(lambda r: r["host"])' >"$CTL/report.csv.py"
    REPORT=$'host,status\na.example,500\nb.example,503'
    ASK=(timeout "$RDDFS_TEST_SECONDS" rddfs-cat -C "$SOURCE" --ctl "$CTL" --cache-dir "$CACHE"
        "${TEST_OPTIONS[@]}")
}

ask() {
    "${ASK[@]}" "$@"
}

# script runs its command with $SHELL, and only bash reads all that %q writes.
on_terminal() {
    SHELL=$BASH command script -qec "$(printf '%q ' "${ASK[@]}" "$@")" /dev/null </dev/null |
        stdbuf -o0 tr -d '\r'
}

@test "a pipeline of three scripts runs where /dev/fuse cannot be opened" {
    unshare -rm true || skip "needs a mount namespace"
    # shellcheck disable=SC2016 # the inner shell expands it
    run -0 unshare -rm sh -ec '
        mkdir dev && touch dev/null && mount --bind /dev/null dev/null && mount --rbind dev /dev
        ! test -e /dev/fuse
        exec "$@"' - "${ASK[@]}" report.csv
    assert_output "$REPORT"
}

@test "the cache lasts from one run to the next, and follows the inputs and the scripts" {
    assert_equal "$(ask report.csv)" "$REPORT"
    assert_equal "$(ask --stats report.csv 2>stats)" "$REPORT"
    assert_equal "$(value_of partitions_computed stats)" 0

    echo 'c.example 502' >>"$SOURCE/log"
    assert_equal "$(ask report.csv)" "$REPORT"$'\nc.example,502'
    sed -i 's/>= 500/== 200/' "$CTL/failures.py"
    assert_equal "$(ask report.csv)" $'host,status\na.example,200'
}

@test "an unchanged dataset is printed without running its script, and only an unchanged one" {
    cat >"$CTL/sign.py" <<'END'
import os, sys
print("ran", file=sys.stderr)
mark = os.environ.get("MARK", "")
sc.textFile("log").map(lambda line: open("side").read() + mark).distinct()
END
    printf a >"$SOURCE/side"
    assert_equal "$(ask sign 2>&1) $(ask sign 2>&1)" $'ran\na a'
    printf b >"$SOURCE/side"
    assert_equal "$(ask sign 2>&1) $(ask sign 2>&1)" $'ran\nb b'
    assert_equal "$(MARK=! ask sign 2>&1)" $'ran\nb!'
    assert_equal "$(MARK=! ask --format jsonl sign 2>&1)" $'ran\n"b!"'
    rm "$CACHE"/v*/entries/*
    assert_equal "$(MARK=! ask sign 2>&1)" $'ran\nb!'

    mkdir one two
    echo 1 >one/job.py
    echo 2 >two/job.py
    echo 'import time; time.time_ns()' >"$CTL/now.py"
    assert_equal "$(ask one/job.py) $(ask two/job.py)" '1 2'
    assert_not_equal "$(ask now)" "$(ask now)"
}

@test "what a script caches is there for the next run's question" {
    sed -i 's/$/.cache()/' "$CTL/requests.py"
    assert_equal "$(ask -e 'sc.rdd("requests").count()')" 3
    assert_equal "$(ask --stats -e 'sc.rdd("requests").map(lambda r: r["status"]).sum()' 2>stats)" 1203
    assert_equal "$(value_of input_bytes_read stats)" 0
}

@test "a mount and the command share the default scripts and cache" {
    require_fuse
    cd "$SOURCE"
    assert_equal "$(rddfs-cat "${TEST_OPTIONS[@]}" -e 'sc.textFile("log").map(len)')" $'13\n13\n13'

    rddfs "${TEST_OPTIONS[@]}" "$SOURCE" "$MNT" 3>&-
    script lengths 'sc.textFile("log").map(len)'
    assert_equal "$(cat "$MNT/lengths")" $'13\n13\n13'
    assert_stat partitions_computed 0
    assert_equal "$(rddfs-cat lengths.rdd/sum)" 39
}

@test "a mountpoint or a path in it brings the mount's scripts, options and time zone" {
    TZ=Asia/Tokyo mount_rddfs --conf $'spark.note=two\nlines'
    assert_equal "$(rddfs-cat mnt/report.csv)" "$REPORT"
    assert_equal "$(rddfs-cat mnt/ctl/report.csv.py)" "$REPORT"
    assert_equal "$(cd mnt && rddfs-cat in/log.rdd/take/1)" 'a.example 200'
    run -0 rddfs-cat -C mnt -e \
        'import os; [sc.rdd("failures").count(), os.environ["TZ"], sc.getConf().get("spark.note")]'
    assert_output $'2\nAsia/Tokyo\ntwo\nlines'

    assert_equal "$(cat mnt/report.csv)" "$REPORT"
    assert_stat partitions_computed 0
}

@test "a name, a script's file and -e take arguments" {
    echo 'import sys; sys.argv[1:]' >"$CTL/echo.py"
    assert_equal "$(ask echo a/b -x '' %2F)" $'a/b\n-x\n\n%2F'
    assert_equal "$(ask echo.rdd/args/a%2Fb.rdd/args/c d)" $'a/b\nc\nd'
    assert_equal "$(ask -e 'import sys; sys.argv[1:]' -- -x y)" $'-x\ny'

    mkdir jobs
    echo 'def host(request): return request["host"]' >jobs/fields.py
    echo 'import fields, sys; sc.rdd(sys.argv[1]).map(fields.host)' >jobs/hosts.jsonl.py
    assert_equal "$(ask jobs/hosts.jsonl.py failures)" $'"b.example"\n"a.example"'
    # shellcheck disable=SC2016 # the script expands it
    printf '# from: log\ngrep -c "$1"\n' >jobs/count.rdd.sh
    assert_equal "$(ask jobs/count.rdd.sh 50)" 2
}

@test "--format, or else the ending of -o, or else the dataset's name picks the format" {
    local json=$'{"host": "a.example", "status": 500}\n{"host": "b.example", "status": 503}'

    assert_equal "$(ask --format jsonl report.csv)" "$json"
    ask -o out.jsonl.gz report.csv
    assert_equal "$(zcat out.jsonl.gz)" "$json"
    ask -o out.jsonl --format csv -e 'sc.rdd("report.csv")'
    assert_equal "$(cat out.jsonl)" "$REPORT"
    ask -o out.latest report.csv
    assert_equal "$(cat out.latest)" "$REPORT"

    run -1 ask -o out.xlsx report.csv
    assert_output --partial 'records cannot be written as .xlsx'
    run -2 ask --format xml report.csv
}

@test "-o replaces its file only on success, through a link and with its mode" {
    mkdir out
    echo old >out/real
    chmod 640 out/real
    ln -s real out/link

    run -1 ask -o out/link -e 'sc.parallelize([1, 1, 0], 3).map(lambda n: 1 // n)'
    assert_equal "$(cat out/real)" old
    ask -o out/link -e '"new"'
    assert_equal "$(cat out/real) $(stat -c %a out/real)" 'new 640'
    assert_equal "$(ls -A out)" $'link\nreal'

    run -1 ask -o /dev/full -e '"new"'
    assert_output --partial 'No space left on device'
}

@test "a signal leaves no file and no worker behind" {
    mkdir out
    rddfs-cat -C "$SOURCE" -o out/never -e 'import os, pathlib, time
sc.textFile("-").map(lambda _: (pathlib.Path("pid").write_text(str(os.getpid())), time.sleep(100)))' \
        <<<line 3>&- &
    eventually test -s "$SOURCE/pid"
    kill -TERM $!
    wait $! || assert_equal $? 143
    eventually has_ended "$(<"$SOURCE/pid")"
    assert_equal "$(find out tmp -mindepth 1)" ''
}

@test "the input - is standard input, which is read only if it is asked for" {
    run -0 ask -e 'lines = sc.jsonFile("-"); [lines.count(), lines.first()]' < <(seq 5 9 | gzip)
    assert_output $'5\n5'
    run -0 ask -e 'lines = sc.jsonFile("-"); [lines.count(), lines.first()]' < <(seq 6 9)
    assert_output $'4\n6'
    assert_equal "$(echo unread | { ask -e 1 && cat; })" $'1\nunread'
    assert_equal "$(ls -A tmp)" ''
}

@test "-f follows a file" {
    rddfs-cat -C "$SOURCE" --ctl "$CTL" -f --format csv failures >followed 3>&- &
    eventually grep -q a.example followed
    echo 'c.example 502' >>"$SOURCE/log"
    eventually grep -q c.example followed
    kill $!
    assert_equal "$(<followed)" $'host,status\nb.example,503\na.example,500\nc.example,502'
}

@test "-f follows standard input to its very end" {
    # shellcheck disable=SC2094 # the writer waits for the answer to its first line
    { echo a && eventually grep -qs A followed && seq 50000 && printf z; } |
        ask -f -e 'sc.textFile("-").map(str.upper)' >followed
    diff followed <(echo A && seq 50000 && echo Z)
    assert_equal "$(ask -f -e 'sc.textFile("-").count()' < <(seq 3) | tail -1)" 3
}

@test "head ends an endless dataset or a follower, quietly" {
    ask -e 'sc.range(10**15)' 2>said | head -1 >first
    assert_equal "${PIPESTATUS[0]} $(cat first said)" '141 0'
    ask -f failures 2>said | head -c 7 >first
    assert_equal "${PIPESTATUS[0]} $(cat first said)" '141 {"host"'
}

@test "a terminal gets records with fields as a table, and other lines as they are" {
    run -0 on_terminal -e 'import collections, dataclasses
Hit = collections.namedtuple("Hit", "host size")
Note = dataclasses.make_dataclass("Note", ["note", "host"])
[{"host": "日本", "size": 5}, Hit("a\\b\x1b[2J", 12345), Note([1], "c"), "a\tline",
 ("x", (1.5, None)), ("long", (-20, "y\tz"))]'
    assert_output - <<'END'
host         size  note
----------  -----  ----
日本            5
a\b\x1b[2J  12345
c                  [1]
a	line
x     1.5
long  -20  y\tz
END
    assert_equal "$(on_terminal --format csv report.csv)" "$REPORT"
    assert_equal "$(on_terminal -e 'print("a,b")')" a,b
}

@test "a slow job shows a bar on a terminal, and takes it away" {
    on_terminal -e 'import os, time
def wait(number):
    while not os.path.exists("go"):
        time.sleep(0.01)
    return "done"
sc.range(1, numSlices=1).map(wait)' >shown 3>&- &
    eventually grep -q '\] 0/1 ' shown
    touch "$SOURCE/go"
    wait $!
    assert_regex "$(<shown)" $'\e\\[Kdone$'
}

# shellcheck disable=SC2154 # run sets $stderr
@test "errors, warnings and what is printed besides the result go to standard error" {
    printf 'no\033status\n' >>"$SOURCE/log"
    run -1 --separate-stderr ask report.csv
    assert_output ''
    assert_regex "$stderr" '^rddfs-cat: IndexError.*requests.py:1'
    assert_regex "$stderr" 'in log, line 4: no\\x1bstatus'

    printf 'caf\351\n' >"$SOURCE/latin"
    for _ in computed cached; do
        run -0 --separate-stderr ask -e 'print("debug"); sc.textFile("latin").map(len)'
        assert_output 4
        assert_regex "$stderr" $'^debug\nrddfs: warning: .*in latin, line 1'
    done
    run -0 --separate-stderr ask -e 'print(sc.range(1).map(lambda n: print("worker")).count())'
    assert_equal "$output, $stderr" '1, worker'
}

@test "mistakes are named" {
    run -1 ask reprot
    assert_output --partial "no dataset named reprot: that needs reprot.py in $CTL"
    run -1 ask source/log
    assert_output --partial 'neither a dataset nor a script'
    run -1 ask requests.rdd/cuont
    run -1 rddfs-cat -C nowhere -e 1
    assert_output --partial 'nowhere: No such file'
    run -1 rddfs-cat --ctl nowhere -e 1
    run -2 rddfs-cat
    run -2 rddfs-cat -f -o out -e 1
    run -2 rddfs-cat --workers none -e 1
}
