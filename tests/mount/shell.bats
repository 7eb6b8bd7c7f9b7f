#!/usr/bin/env bats
# ctl/NAME.rdd.sh: a dataset that is a shell script's standard output.
# shellcheck disable=SC2016 # the scripts' own shell expands these

load ../helpers

begun_job='sleep 100 & until grep -qx sleep /proc/$!/comm; do :; done'

setup() {
    make_folders
    printf '%s\n' b a b c >"$SOURCE/a.log"
    mount_rddfs
}

names_in() {
    (cd "$1" && echo *)
}

# shell NAME LINE...
shell() {
    printf '%s\n' "${@:2}" >"$MNT/ctl/$1.rdd.sh"
}

@test "from: gives all the lines of an input, and the result follows all that the script reads" {
    printf 'a\r\na' | gzip >"$SOURCE/a.log.1.gz"
    printf '%s\n' a b >"$SOURCE/keep"
    shell top '# from: a.log*' 'grep -f keep | sort | uniq -c | sort -rn | head -1 | xargs'
    assert_stat partitions_computed 0

    assert_equal "$(<mnt/top)" "3 a"
    assert_equal "$(<mnt/top)" "3 a"
    mv mnt/ctl/top.rdd.sh mnt/ctl/best.rdd.sh
    assert_equal "$(<mnt/best)" "3 a"
    assert_stat partitions_computed 1

    echo b >"$SOURCE/keep"
    assert_equal "$(<mnt/best)" "2 b"
    echo b >>"$SOURCE/a.log"
    assert_equal "$(<mnt/best)" "3 b"
}

@test "each: runs once a partition, and again only for those that changed" {
    for n in 1 2 3; do seq $n >"$SOURCE/part$n"; done
    shell counts '# each: part*' 'wc -l'

    assert_equal "$(xargs <mnt/counts)" "1 2 3"
    echo 3 >>"$SOURCE/part1"
    assert_equal "$(xargs <mnt/counts)" "2 2 3"
    assert_stat partitions_computed 4

    echo 1 >mnt/counts.rdd/drop
    assert_equal "$(status_of counts cached_parts)" "0 2"
    assert_equal "$(cat mnt/counts.rdd/parts/* | xargs)" "2 2 3"
    assert_stat partitions_computed 5
}

@test "the file is exactly the output, and the records are its lines" {
    shell raw.csv 'printf "a,\"b\"\n\n\xff\0c"'
    script records 'sc.rdd("raw.csv").map(repr)'

    cmp mnt/raw.csv <(printf 'a,"b"\n\n\xff\0c')
    assert_equal "$(<mnt/records)" "'a,\"b\"'"$'\n'"''"$'\n'"b'\\xff\\x00c'"
    assert_equal "$(cat mnt/raw.csv.rdd/{count,take/1})" $'3\na,"b"'
}

@test "rdd: gives another dataset's bytes, and the lineage leads through shell scripts" {
    script rows.csv 'sc.range(9, numSlices=3).filter(lambda n: n > 3).map(lambda n: {"n": n})'
    script none.csv 'sc.range(0)'
    shell whole '# from: rdd:rows.csv' 'tr "\n" " "'
    shell parts '# each: rdd:rows.csv' 'cat'
    shell again '# from: rdd:whole' 'cat'
    shell nothing '# from: rdd:none.csv' 'wc -c'

    assert_equal "$(names_in mnt/rows.csv.rdd/children)" "parts whole"
    assert_equal "$(ls mnt/again.rdd/parents)" whole
    assert_equal "$(names_in mnt/whole.rdd/lineage)" "1-range 2-filter 3-map 4-sh"
    assert_equal "$(realpath mnt/again.rdd/script)" "$MNT/ctl/again.rdd.sh"
    assert_regex "$(<mnt/whole.rdd/explain)" "whole.rdd.sh"
    assert_stat partitions_computed 0

    cmp mnt/again <(printf 'n 4 5 6 7 8 ')
    assert_equal "$(names_in mnt/again.rdd/lineage)" "1-range 2-filter 3-map 4-sh 5-sh"
    cmp mnt/parts mnt/rows.csv
    assert_equal "$(<mnt/nothing)" 0
    script packed.csv.gz 'sc.rdd("rows.csv")'
    shell unpacked '# from: rdd:packed.csv.gz' 'zcat'
    cmp mnt/unpacked mnt/rows.csv
}

@test "without a header the input is empty, and the files that the script opened are its parents" {
    shell lines 'cat; wc -l < a.log'

    assert_equal "$(<mnt/lines)" 4
    assert_equal "$(realpath mnt/lines.rdd/parents/*)" "$MNT/in/a.log.rdd"
    remount_rddfs
    assert_equal "$(ls mnt/lines.rdd/parents) $(ls mnt/in/a.log.rdd/children)" "a.log lines"
    echo d >>"$SOURCE/a.log"
    assert_equal "$(<mnt/lines)" 5
}

@test "a script has its own interpreter and the mount's environment, and may be saved on Windows" {
    shell awk '#!/usr/bin/awk -f' '# from: a.log' 'END { print NR }'
    printf '\xef\xbb\xbf# from: a.log\r\nhead -1\r\necho "$REGION" "$PWD"\r\n' >mnt/ctl/env.rdd.sh

    assert_equal "$(<mnt/awk)" 4
    for region in east west; do
        REGION=$region remount_rddfs
        assert_equal "$(<mnt/env)" $'b\n'"$region $SOURCE"
    done
}

@test "a script fails with its cause, wherever in a pipeline that is" {
    seq 10000 | gzip | head -c 9000 >"$SOURCE/cut.gz"
    while IFS='~' read -r text expected; do
        shell failing "$text"
        run -1 cat mnt/failing
        assert_regex "$(<mnt/failing.rdd/error)" "$expected.*failing.rdd.sh"
    done <<'END'
no-such-tool | sort~no-such-tool: command not found
echo 1; exit 3~status 3
echo 1; exit 1~status 1
sh -c 'kill -9 $$' | sort~stage 1 of a pipeline was killed by signal 9
{ echo a; kill -9 $BASHPID; } | sort~stage 1 of a pipeline was killed by signal 9
cat missing | sort; echo done~missing: No such file
wc -l < missing~missing: No such file
trap : EXIT; echo "$(no-such-tool | sort)"~command not found
set -e; grep Q a.log; echo more~status 1
if then~syntax error
#!/no/such/shell~cannot run /no/such/shell
# from: missing~missing
IFS=,; cat missing | wc -l~missing: No such file
zcat cut.gz | wc -l & wait~unexpected end of file
zcat cut.gz >/dev/null & wait~background.*unexpected end of file
wc -l <(zcat cut.gz)~unexpected end of file
sh -c 'zcat cut.gz | wc -l'~unexpected end of file
trap - DEBUG ERR EXIT; zcat cut.gz | wc -l~unexpected end of file
END
    for text in 'no-such-tool | sort' "sh -c 'kill -9 \$\$' | sort" 'exit 3' \
        'zcat cut.gz | wc -l' 'zcat cut.gz >/dev/null; echo end' 'zcat cut.gz >/dev/null & wait' \
        "$begun_job; kill \$!; wait; f() { sh -c 'kill -9 \$\$'; }; f; echo end"; do
        shell failing '#!/bin/sh' "$text"
        run -1 cat mnt/failing
        assert_regex "$(<mnt/failing.rdd/error)" "not found|Killed|status 3|end of file"
    done
    # shellcheck disable=SC2016 # the script expands it
    shell failing '#!/bin/sh' 'printf "%s: 2: " "$0" >&2; sleep 0.1; echo "tool: not found" >&2'
    run -1 cat mnt/failing
    assert_regex "$(<mnt/failing.rdd/error)" "2: tool: not found"
    shell failing 'sort' '# from: a.log'
    run -1 cat mnt/failing
    assert_regex "$(<mnt/failing.rdd/error)" "before the first command"
}

@test "finding nothing, a closed pipe and a failure that the script handles are no failures" {
    while IFS='~' read -r text expected; do
        shell fine "$text"
        run -0 cat mnt/fine
        assert_output "$expected"
    done <<'END'
grep Q | sort~
seq 1000000 | head -1~1
if seq 1000000 | grep -q 5; then echo yes; fi~yes
x=$(cat missing) || echo fallback~fallback
sleep 100 >/dev/null & echo started~started
main() { echo ran; }; [[ $0 == "${BASH_SOURCE[0]}" ]] && main~ran
main() { echo ran; }; (return 0 2>/dev/null) || main~ran
sleep 100 & while kill $! 2>/dev/null; do sleep 0.1; done; wait; echo stopped~stopped
for _ in $(seq 20); do sleep 100 & kill -9 $!; env true; done; wait; echo stopped~stopped
cat missing & wait $! || echo handled~handled
IFS=,; grep Q a.log | wc -l~0
echo looking >&2; grep Q a.log~
END
    assert_equal "$(<mnt/fine.rdd/log)" looking

    for text in 'cat missing || echo fine' 'yes fine | head -1' 'grep Q a.log | wc -l >/dev/null; echo fine' \
        $'check() {\ncat missing\n}\ncheck || echo fine' \
        "$begun_job"'; kill $!; wait $! || echo fine'; do
        shell fine '#!/bin/sh' "$text"
        assert_equal "$(<mnt/fine)" fine
    done
}

@test "a script gets the user's own environment, and no .bashrc even through ssh" {
    echo 'echo from bashrc' >.bashrc
    echo 'import helper; print(helper.WORD)' >"$SOURCE/tool.py"
    echo 'WORD = "beside"' >"$SOURCE/helper.py"
    echo 'WORD=started' >start
    shell own 'python3 tool.py' 'bash -c "echo \$BASH_ENV $WORD"' 'env | grep -c "^PYTHON[SHD]\|^RDDFS_H"'
    script piped 'sc.range(1, numSlices=1).pipe("bash -c cat", dict(__import__("os").environ))'

    unset PYTHONSAFEPATH PYTHONHASHSEED PYTHONDONTWRITEBYTECODE
    HOME=$WORK SSH_CLIENT='127.0.0.1 1 22' SHLVL=0 BASH_ENV=$WORK/start remount_rddfs
    assert_equal "$(cat mnt/own mnt/piped | xargs)" "beside $WORK/start started 0 0"
}

@test "output streams, and when the reader leaves all of the script's processes end" {
    shell endless "sleep 1000 & echo \$\$ \$! >$WORK/pids" 'seq 3000' 'sleep 0.05; seq 3; wait'
    shell flood 'yes'

    assert_equal "$(timeout 20 head -n 3003 mnt/endless | tail -n 1)" 3
    for pid in $(<"$WORK/pids"); do
        eventually has_ended "$pid"
    done
    assert_equal "$(timeout 20 cat mnt/flood.rdd/take/2)" $'y\ny'
    eventually stat_is tasks_running 0
}

@test "what has been read of a partition too large for the cache is let go" {
    remount_rddfs --cache-memory 4M --cache-disk 1M
    shell endless 'yes 0123456789'
    shell finite 'yes 0123456789 | head -c 40000000'

    run -0 python3 - "$DAEMON_PID" <<'END'
import glob, os, sys
def held():
    links = glob.glob(f"/proc/{sys.argv[1]}/fd/*")
    return sum(os.stat(link).st_blocks for link in links if "(deleted)" in os.readlink(link)) >> 11
def read(file, mebibytes):
    for _ in range(mebibytes):
        os.read(file, 1 << 20)
first, second = (os.open("mnt/endless", os.O_RDONLY) for _ in range(2))
while os.lseek(first, 0, os.SEEK_CUR) < 150 << 20:
    read(first, 4), read(second, 4)
print(held() < 100, os.pread(os.open("mnt/endless", os.O_RDONLY), 3, 1))

finite = os.open("mnt/finite", os.O_RDONLY)
for _ in range(2):
    os.lseek(finite, 0, os.SEEK_SET)
    print(b"".join(iter(lambda: os.read(finite, 1 << 20), b"")) == (b"0123456789\n" * 4000000)[:40000000])
END
    assert_output $'True b\'123\'\nTrue\nTrue'
}

@test "follow prints what each: makes of new lines" {
    shell upper '# each: a.log' 'grep -v b | tr a-z A-Z'
    cat mnt/upper.rdd/follow >out 3>&- &
    eventually grep -q C out
    printf 'b\nd\n' >>"$SOURCE/a.log"
    eventually grep -q D out
    kill $!
    wait $! || true
    assert_equal "$(xargs <out)" "A C D"
}

@test "a result that the cache cannot hold is computed again, with the same bytes" {
    seq 300000 >"$SOURCE/numbers"
    remount_rddfs --cache-memory 256K --cache-disk 0
    shell same '# each: numbers' 'cat'

    for _ in 1 2; do
        cmp mnt/same "$SOURCE/numbers"
    done
    assert [ "$(stat_of partitions_computed)" -gt 2 ]
}

@test "only .rdd.sh defines a dataset, and not together with a .py" {
    echo 'echo kept' >mnt/ctl/plain.sh
    shell twice 'echo shell'
    assert_equal "$(<mnt/twice)" shell
    script twice '["python"]'

    assert_equal "$(names_in mnt)" "ctl in sys twice twice.rdd"
    run -1 cat mnt/twice
    assert_regex "$(<mnt/twice.rdd/error)" 'twice\.py.*twice\.rdd\.sh'
    rm mnt/ctl/twice.rdd.sh
    assert_equal "$(<mnt/twice)" python
    run ! shell sys 'echo reserved'
}
