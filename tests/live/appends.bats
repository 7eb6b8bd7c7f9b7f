#!/usr/bin/env bats
# After an append, only what is new is parsed, and the answer is the one that a new mount gives.

load ../helpers

MIB=$((1 << 20))

# rows FIRST LAST: about 50 bytes each, with floats whose sum depends on the order of adding.
rows() {
    awk -v first="$1" -v last="$2" 'BEGIN { for (n = first; n <= last; n++)
        printf "k%d,%.17g,%d,%s\n", n % 7, 1 / n, n, n % 1000 ? "a plain field" : "\"a quoted\"" }'
}

# parses_at_most BYTES FILE: its bytes are left in `result`.
parses_at_most() {
    local before parsed

    before=$(stat_of input_bytes_read)
    cat "$MNT/$2" >result || fail "$(cat "$MNT/${2%%.rdd/*}.rdd/error")"
    parsed=$(($(stat_of input_bytes_read) - before))
    ((parsed <= $1)) || fail "$2 parsed $parsed bytes"
}

# agrees_with_new_mount FILE...
agrees_with_new_mount() {
    (cd "$MNT" && sha1sum "$@") >used
    CACHE=$WORK/empty-cache remount_rddfs --conf spark.default.parallelism=2
    assert_equal "$(<used)" "$(cd "$MNT" && sha1sum "$@")"
}

# every_kind_of_task LIVE
every_kind_of_task() {
    local name more files

    { echo key,share,n,note && rows 1 45000; } >"$SOURCE/in.csv"
    mount_rddfs --conf spark.default.parallelism=2
    script _in "def rows(sc): return sc.csvFile('in.csv', live=$1)
def pairs(sc): return rows(sc).map(lambda row: (row['key'], float(row['share'] or 0)))"
    while read -r name more; do
        script "$name" $'from _in import *\nfrom collections import Counter\n'"$more"
        files+=("$name")
    done <<END
quiet.csv rows(sc).filter(lambda row: row['n'] in ('44000', '45050'))
lines sc.textFile('in.csv', 3, live=$1).filter(lambda line: '7' in line)
table.csv rows(sc).filter(lambda row: row['key'] == 'k3')
first rows(sc).filter(lambda row: row['n'].endswith('0000')).take(2)
kept pairs(sc).filter(lambda pair: pair[0] == 'k1').cache().values()
sums pairs(sc).reduceByKey(lambda a, b: a + b)
means pairs(sc).aggregateByKey((0, 0), lambda s, x: (s[0] + x, s[1] + 1), max)
objects pairs(sc).filter(lambda p: p[1] > 1e-3).mapValues(lambda x: Counter([x // .1])).reduceByKey(max)
groups pairs(sc).groupByKey().mapValues(lambda shares: list(shares)[::999])
sorted pairs(sc).sortByKey().glom().map(lambda part: (len(part), part[::999]))
actions [rows(sc).count(), pairs(sc).values().reduce(lambda a, b: a + b), pairs(sc).countByKey()]
END
    files+=(lines.rdd/count lines.rdd/parts/part-00001)
    (cd "$MNT" && cat "${files[@]}" >/dev/null)

    for more in "$(rows 45001 45100)"$'\nk1,0.' $'25,1,x\n'; do
        printf %s "$more" >>"$SOURCE/in.csv"
        for name in "${files[@]}"; do
            parses_at_most $((MIB * 2 / 3)) "$name"
        done
    done
    agrees_with_new_mount "${files[@]}"
}

@test "each kind of task parses only what is new, and gives what a new mount gives" {
    every_kind_of_task False
}

@test "the same holds for a live input" {
    every_kind_of_task True
}

@test "what cannot be taken up exactly is computed from the start" {
    rows 1 30000 >"$SOURCE/in.csv"
    mount_rddfs --conf spark.default.parallelism=2
    script numbered <<'END'
seen = []
sc.textFile("in.csv").filter(lambda line: seen.append(0) or len(seen) % 1000 == 0)
END
    script sets <<'END'
pairs = sc.textFile("in.csv").map(lambda line: (line[1], line.split(",")[2]))
pairs.aggregateByKey(set(), lambda s, x: s.add(x) or s, set.union).mapValues(" ".join)
END
    cat "$MNT/numbered" "$MNT/sets" >/dev/null
    rows 30001 31500 >>"$SOURCE/in.csv"
    agrees_with_new_mount numbered sets
}

@test "an edit before the end, or of a side file, is not passed over" {
    rows 1 30000 >"$SOURCE/in.csv"
    echo k1 >"$SOURCE/wanted"
    mount_rddfs
    script chosen <<'END'
sc.textFile("in.csv").filter(lambda line: ",1000" in line and line[:2] in open("wanted").read())
END
    cat "$MNT/chosen" >/dev/null
    sed -i '/,10004,/s/plain/PLAIN/' "$SOURCE/in.csv"
    rows 30001 30010 >>"$SOURCE/in.csv"
    cmp "$MNT/chosen" <(grep '^k1.*,1000' "$SOURCE/in.csv")
    echo k2 >"$SOURCE/wanted"
    rows 30011 30020 >>"$SOURCE/in.csv"
    cmp "$MNT/chosen" <(grep '^k2.*,1000' "$SOURCE/in.csv")
}

@test "warnings, rejects and errors keep their lines and their counts" {
    seq -f '{"n": %g}' 100000 | sed '80000s/.*/oops/;90000s/n/\xff/' >"$SOURCE/in.jsonl"
    mount_rddfs
    script lines 'sc.textFile("in.jsonl").filter(lambda line: "77" in line)'
    script good 'sc.jsonFile("in.jsonl", on_bad_lines="skip").map(lambda r: 1 // r["n"])'
    cat "$MNT/lines" "$MNT/good" "$MNT/good.rdd/count" >/dev/null

    echo 'again' >>"$SOURCE/in.jsonl"
    parses_at_most "$MIB" lines
    assert_regex "$(cat "$MNT/lines.rdd/log")" 'in.jsonl, line 90000: '
    cat "$MNT/good" "$MNT/good.rdd/count" >/dev/null
    assert_equal "$(status_of good rejects)" 3

    echo '{"n": 0}' >>"$SOURCE/in.jsonl"
    run ! cat "$MNT/good"
    assert_regex "$(cat "$MNT/good.rdd/error")" 'in.jsonl, line 100002: \{"n": 0\}'
}

@test "results for earlier lengths of a log leave the cache" {
    rows 1 20000 >"$SOURCE/in.csv"
    mount_rddfs
    script sums 'sc.textFile("in.csv").map(lambda line: (line[:2], 1)).reduceByKey(max)'
    script lines 'sc.textFile("in.csv")'
    for n in {20001..20012}; do
        rows "$n" "$n" >>"$SOURCE/in.csv"
        cat "$MNT/sums" "$MNT/lines" "$MNT/lines.rdd/count" >/dev/null
        ((n != 20004)) || early=$(stat_of cache_memory_bytes)
    done
    (($(stat_of cache_memory_bytes) < early + 4096))
}
