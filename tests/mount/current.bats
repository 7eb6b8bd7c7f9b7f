#!/usr/bin/env bats
# Each open sees the inputs and scripts as they are, and a handle keeps what it saw.

load ../helpers

upper() {
    printf 'a\nb\n' >"$SOURCE/in.txt"
    mount_rddfs "$@"
    script upper 'sc.textFile("in.txt").map(str.upper)'
}

assert_file() {
    local name=$1

    shift
    assert_equal "$(cat "$MNT/$name")" "$(printf '%s\n' "$@")"
}

@test "an append shows at the next open" {
    upper
    assert_file upper A B
    echo c >>"$SOURCE/in.txt"
    assert_file upper A B C
    assert_file upper.rdd/count 3
}

@test "rewrites of the same size show, however quickly they follow a read" {
    upper
    for round in $(seq 10 40); do
        printf 'a%s\n' "$round" 1<>"$SOURCE/in.txt"
        read -r line <"$MNT/upper"
        assert_equal "$line" "A$round"
    done
}

@test "a rewrite that restores the mtime shows" {
    upper
    assert_file upper A B
    touch -r "$SOURCE/in.txt" stamp
    printf 'x\ny\n' 1<>"$SOURCE/in.txt"
    touch -r stamp "$SOURCE/in.txt"
    assert_file upper X Y
}

@test "rotation by rename and by truncation shows" {
    upper
    assert_file upper A B
    mv "$SOURCE/in.txt" "$SOURCE/in.txt.1"
    echo new >"$SOURCE/in.txt"
    assert_file upper NEW
    : >"$SOURCE/in.txt"
    assert_equal "$(wc -c <"$MNT/upper")" 0
}

@test "files added to and removed from a folder and a glob show" {
    mkdir "$SOURCE/logs"
    echo b >"$SOURCE/logs/b.log"
    mount_rddfs
    script folder 'sc.textFile("logs")'
    script glob 'sc.textFile("*/*.log")'
    assert_file folder b
    assert_file glob b

    echo a >"$SOURCE/logs/a.log"
    echo c >"$SOURCE/logs/c.txt"
    rm "$SOURCE/logs/b.log"
    assert_file folder a c
    assert_file glob a
}

@test "an edit shows, whether through the mount, in the ctl folder or upstream" {
    upper
    script twice 'sc.rdd("upper").map(lambda s: s * 2)'
    script loud 'sc.rdd("twice").map(lambda s: s + "!")'
    assert_file loud AA! BB!
    script upper 'sc.textFile("in.txt")'
    assert_file loud aa! bb!
    echo 'sc.rdd("upper").map(lambda s: s * 3)' >"$CTL/twice.py"
    assert_file loud aaa! bbb!
}

@test "an edit to an imported module shows, also where only a function imports it" {
    upper
    mkdir "$MNT/ctl/lib"
    echo 'def mark(s): return s + "1"' >"$MNT/ctl/lib/marks.py"
    script top $'from lib.marks import mark\nsc.textFile("in.txt").map(mark)'
    script late <<'END'
def apply(s):
    from lib import marks
    return marks.mark(s)
sc.textFile("in.txt").map(apply)
END
    assert_file top a1 b1
    assert_file late a1 b1
    echo 'def mark(s): return s + "2"' >"$MNT/ctl/lib/marks.py"
    assert_file top a2 b2
    assert_file late a2 b2
}

@test "an edit to a side file shows, whether the script or a function opens it" {
    upper
    printf 1 >"$SOURCE/side"
    script early $'n = open("side").read()\nsc.textFile("in.txt").map(lambda s: s + n)'
    script late 'sc.textFile("in.txt").map(lambda s: (s + open("side").read(), 1)).reduceByKey(max).keys().sortBy(str)'
    assert_file early a1 b1
    assert_file late a1 b1
    printf 2 >"$SOURCE/side"
    assert_file early a2 b2
    assert_file late a2 b2

    printf 3 >"$SOURCE/side"
    remount_rddfs
    assert_file late a3 b3
}

@test "a side file that a failed task missed counts once it exists, and while it does" {
    upper --workers 1
    script late 'sc.textFile("in.txt").map(lambda s: s + open("side").read())'
    script careful <<'END'
try:
    print(*sc.rdd("late").collect())
except Exception:
    print("missing")
END
    run -1 cat "$MNT/late"
    assert_file careful missing
    printf 1 >"$SOURCE/side"
    assert_file late a1 b1
    assert_file careful "a1 b1"
    rm "$SOURCE/side"
    run -1 cat "$MNT/late"
}

@test "an open after an edit to a side file joins no task that read it before" {
    upper
    printf 1 >"$SOURCE/side"
    script late <<'END'
import os, time
def mark(s):
    n = open("side").read()
    open("../started", "w").close()
    while n == "1" and not os.path.exists("../go"):
        time.sleep(0.01)
    return s + n, 1
sc.textFile("in.txt", 1).map(mark).reduceByKey(max).keys().sortBy(str)
END
    cat "$MNT/late" >first 3>&- &
    local reader=$!

    eventually test -e started
    printf 2 >"$SOURCE/side"
    run -0 timeout 10 cat "$MNT/late"
    assert_output $'a2\nb2'
    touch go
    wait "$reader" || true
}

@test "a side file that changes between one worker's tasks is neither mixed in nor miscached" {
    upper --workers 1
    printf 1 >"$SOURCE/side"
    script late <<'END'
import os
def mark(s):
    if s == "b" and os.path.exists("../edit"):
        os.rename("../edit", "side")
    return s + open("side").read()
sc.parallelize("ab", 2).map(mark)
END
    printf 2 >edit
    run -1 cat "$MNT/late"
    assert_output --partial 'Stale file handle'
    printf 1 >"$SOURCE/side"
    assert_file late a1 b1
}

@test "a program that rewrites a side file between actions gets what it holds each time" {
    cat >program.py <<'END'
marked = sc.parallelize("a", 1).map(lambda s: s + open("side").read())
for state in "121":
    with open("side", "w") as side:
        side.write(state)
    print(*marked.collect())
END
    run -0 submit --workers 1 program.py
    assert_output $'a1\na2\na1'
}

@test "two folders that share a cache do not share what a relative path held" {
    upper
    printf 1 >"$SOURCE/side"
    script late 'sc.textFile("in.txt").map(lambda s: s + open("side").read())'
    assert_file late a1 b1
    unmount_rddfs

    cp -r "$SOURCE" "$WORK/other"
    printf 2 >"$WORK/other/side"
    SOURCE=$WORK/other mount_rddfs
    assert_file late a2 b2
}

@test "a package upgrade shows" {
    /usr/bin/python3 -m venv --without-pip "$WORK/venv"
    local site
    site=$(echo "$WORK"/venv/lib/python*/site-packages)
    mkdir "$site/marks" "$site/marks-1.dist-info"
    echo 'from .inner import mark' >"$site/marks/__init__.py"
    echo 'def mark(s): return s + "1"' >"$site/marks/inner.py"
    upper --python "$WORK/venv/bin/python"
    script marked $'import marks\nsc.textFile("in.txt").map(marks.mark)'
    assert_file marked a1 b1

    echo 'def mark(s): return s + "2"' >"$site/marks/inner.py"
    mv "$site/marks-1.dist-info" "$site/marks-2.dist-info"
    assert_file marked a2 b2
}

@test "a missing input or dataset is picked up once it exists" {
    mount_rddfs
    script child 'sc.rdd("parent")'
    run ! cat "$MNT/child"
    script parent 'sc.textFile("late.txt")'
    run ! cat "$MNT/child"
    assert_regex "$(cat "$MNT/child.rdd/error")" late.txt
    echo here >"$SOURCE/late.txt"
    assert_file child here
    assert_equal "$(cat "$MNT/child.rdd/error")" ""
}

@test "an unchanged script is not run again, until drop asks for it" {
    mount_rddfs
    script rounds $'open("../runs", "a").write("x")\nimport os\nsc.parallelize([os.getpid()])'
    script child 'sc.rdd("rounds")'
    local first
    first=$(cat "$MNT/rounds")
    assert_file rounds "$first"
    assert_file child "$first"
    assert_equal "$(cat runs)" x

    echo all >"$MNT/rounds.rdd/drop"
    assert_not_equal "$(cat "$MNT/child")" "$first"
    assert_equal "$(cat runs)" xx
}

@test "make rebuilds exactly when a derived file has changed" {
    upper
    echo 1 >"$SOURCE/side"
    script upper $'try: open("side")\nexcept OSError: pass\nsc.textFile("in.txt").map(str.upper)'
    printf 'copy: mnt/upper\n\tcp -f $< $@\n' >Makefile
    rebuilds() {
        run -1 make -q
        make -s
        make -q
    }
    # A change in the same clock tick as the last build cannot be told from it.
    tick() {
        touch now
        [[ now -nt copy ]]
    }

    rebuilds
    echo unrelated >"$SOURCE/other"
    script unrelated 'sc.parallelize([1])'
    make -q
    eventually tick
    echo c >>"$SOURCE/in.txt"
    rebuilds
    eventually tick
    rm "$SOURCE/side"
    rebuilds
    eventually tick
    script upper 'sc.textFile("in.txt")'
    rebuilds
}

@test "a handle keeps its version through appends, rotation and edits" {
    upper
    exec 5<"$MNT/upper"
    echo c >>"$SOURCE/in.txt"
    mv "$SOURCE/in.txt" "$SOURCE/in.txt.1"
    echo new >"$SOURCE/in.txt"
    script upper 'sc.textFile("in.txt")'
    assert_file upper new
    assert_equal "$(cat <&5)" $'A\nB'
    exec 5<&-
}

@test "a handle whose bytes were overwritten gets ESTALE, and error says so" {
    seq 400000 >"$SOURCE/in.txt"
    mount_rddfs
    script all 'sc.textFile("in.txt")'
    exec 5<"$MNT/all"
    seq 400000 | tr 1 2 1<>"$SOURCE/in.txt"
    run -1 cat <&5
    exec 5<&-
    assert_output --partial 'Stale file handle'
    assert_regex "$(cat "$MNT/all.rdd/error")" in.txt
    cmp "$MNT/all" "$SOURCE/in.txt"
    assert_equal "$(cat "$MNT/all.rdd/error")" ""
}

@test "readers of a log that grows every millisecond each get a whole version" {
    seq 200000 >"$SOURCE/in.txt"
    mount_rddfs
    script all 'sc.textFile("in.txt", 5)'
    /usr/bin/python3 -c '
import os, sys, time
log = os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND)
for number in range(200001, 230000):
    os.write(log, b"%d\n" % number)
    time.sleep(0.001)' "$SOURCE/in.txt" 3>&- &
    local writer=$! readers=()

    for reader in 1 2 3; do
        for round in 1 2 3 4; do
            cat "$MNT/all" >"seen.$reader.$round" || exit
        done 3>&- &
        readers+=($!)
    done
    for reader in "${readers[@]}"; do
        wait "$reader"
    done
    kill "$writer"

    for seen in seen.*; do
        (($(wc -l <"$seen") >= 200000))
        cmp "$seen" <(seq "$(wc -l <"$seen")")
    done
}
