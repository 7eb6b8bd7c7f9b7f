#!/usr/bin/env bats
# data.ENDING, parts.ENDING/, and what a name promises. tests/readers/tables.bats has Parquet's.

load ../helpers

setup() {
    make_folders
    mount_rddfs
}

# holds FILE TEXT: compares bytes, as printf's %b reads them.
holds() {
    run diff -a <(printf %b "$2") <(cat "$MNT/$1")
    assert_success
}

@test "TSV is by the rules of CSV, JSON is one array without NaN, and case does not matter" {
    local records='sc.parallelize([{"a": "x\ty,", "b": float("nan")}, {"a": "\\", "b": [1e999]}], 4)'

    script t.TSV "$records"
    holds t.TSV 'a\tb\n"x\ty,"\tnan\n\\\t[null]\n'
    script t.Json "$records"
    holds t.Json '[\n{"a": "x\\ty,", "b": null},\n{"a": "\\\\", "b": [null]}\n]\n'
    cat "$MNT"/t.Json.rdd/parts/* | cmp - "$MNT/t.Json"
    printf '# from: rdd:t.Json\ncat\n' >"$MNT/ctl/piped.rdd.sh"
    cmp "$MNT/piped" "$MNT/t.Json"

    script odd.jsonl $'from decimal import Decimal\n[{2, Decimal("inf")}, {1e999: range(1), 2: -1e999}]'
    holds odd.jsonl '[2, null]\n{"Infinity": [0], "2": null}\n'
    script first.json 'sc.range(3, numSlices=3).filter(lambda n: n == 0)'
    holds first.json '[\n0\n]\n'
    for empty in 'sc.emptyRDD()' 'sc.range(0, numSlices=2)'; do
        script none.json "$empty"
        holds none.json '[]\n'
    done
}

@test "an ending that cannot be written is an error that lists those that can" {
    script report.XLSX '[{"a": 1}]'
    run -1 cat "$MNT/report.XLSX"
    run -0 cat "$MNT/report.XLSX.rdd/error"
    assert_output --regexp 'cannot be written as .xlsx.* .csv .tsv .* .parquet .* .xz'
    holds report.XLSX.rdd/data.csv 'a\n1\n'
    assert [ ! -e "$MNT/report.XLSX.rdd/data.xlsx" ]

    script page.html '["<p>", {"a": 1}]'
    run -1 cat "$MNT/page.html"
    assert grep -q 'must be its lines' "$MNT/page.html.rdd/error"
}

@test "data.ENDING is the dataset in that format, and is not listed" {
    script r.jsonl 'sc.range(40_000, numSlices=3).map(lambda n: {"n": n, "text": "x" * 20})'
    assert_equal "$(head -2 "$MNT/r.jsonl.rdd/data.csv")" $'n,text\n0,xxxxxxxxxxxxxxxxxxxx'
    assert_equal "$(head -1 "$MNT/r.jsonl.rdd/data.tsv")" $'n\ttext'
    for pair in gz:gzip zst:zstd bz2:bzip2 XZ:xz; do
        "${pair#*:}" -dc <"$MNT/r.jsonl.rdd/data.jsonl.${pair%:*}" | cmp - "$MNT/r.jsonl"
    done
    cp "$MNT/r.jsonl.rdd/data.jsonl.lz4" "$SOURCE"
    cmp "$MNT/in/data.jsonl.lz4.rdd/data" "$MNT/r.jsonl"
    run -0 ls "$MNT/r.jsonl.rdd"
    refute_output --regexp '(data|parts)\.'

    wc -c "$MNT/r.jsonl.rdd/data.csv"
    assert_equal "$(status_of r.jsonl bytes)" "$(wc -c <"$MNT/r.jsonl")"
    script printed.csv 'print("a,b")'
    holds printed.csv.rdd/data.csv 'a,b\n'
    holds printed.csv.rdd/data.jsonl '"a,b"\n'

    script ragged '[{"a": 1}, {"b": 2}]'
    run -1 cat "$MNT/ragged.rdd/data.csv"
    assert grep -q 'in writing the records as .csv' "$MNT/ragged.rdd/error"
    assert [ "$(status_of ragged state)" != failed ]

    script missed 'sc.rdd("r")'
    run -1 cat "$MNT/missed"
    assert grep -q 'there is one named r.jsonl' "$MNT/missed.rdd/error"
}

@test "each file of parts.ENDING stands alone, with the columns of the whole" {
    script r 'sc.parallelize([{"a": 1, "b": 2}, {"b": 3}], 3)'
    cp -r "$MNT"/r.rdd/parts.{csv,json} .
    chmod u+w parts.*
    run -0 ls parts.csv
    assert_line --index 2 --regexp '^part-00002-[0-9a-f]{8}\.csv$'
    assert_equal "$(cat parts.csv/*)" $'a,b\na,b\n1,2\na,b\n,3'
    assert_equal "$(cat parts.json/* | tr -d '\n')" '[][{"a": 1, "b": 2}][{"b": 3}]'
}

@test "parts of two versions are never mixed" {
    printf '%s\n' c d e f >"$SOURCE/1.log"
    script sorted 'sc.textFile("*.log").sortBy(str, numPartitions=2)'

    local names=("$MNT"/sorted.rdd/parts.txt/*) first
    first=$(cat "${names[0]}")
    printf '%s\n' w x y z >"$SOURCE/2.log"
    assert_equal "$(cat - "${names[1]}" <<<"$first" | xargs)" 'c d e f'
    assert_equal "$(cat "$MNT"/sorted.rdd/parts.txt/* | xargs)" 'c d e f w x y z'
    remount_rddfs
    run -1 cat "${names[0]}"
    assert_output --partial 'Stale file handle'

    run -0 python3 - "$MNT/sorted.rdd/parts" "$SOURCE" <<'END'
import sys
part = lambda number: open(f"{sys.argv[1]}/part-0000{number}").read().split()
first = part(0)
open(f"{sys.argv[2]}/3.log", "w").write("a\na\nb\nb\n")
print(*first, *part(1), "|", *part(0), *part(1))
END
    assert_output 'c d e f w x y z | a a b b c d e f w x y z'
}

@test "a process that has listed parts/ gets a whole dataset from those names" {
    echo b >"$SOURCE/b.log"
    script all 'sc.textFile("*.log", 1)'
    run -0 python3 - "$MNT/all.rdd/parts" "$SOURCE" <<'END'
import glob, sys
names = glob.glob(sys.argv[1] + "/*")
open(f"{sys.argv[2]}/a.log", "w").write("a\n")
print(*(open(name).read().strip() for name in names))
END
    assert_output b
}

@test "without DuckDB, a query says what to install" {
    ! "${PYTHON:-/usr/bin/python3}" -c 'import duckdb' 2>/dev/null || skip "this Python has DuckDB"
    echo 'select 1' >"$MNT/ctl/one.rdd.sql"
    run -1 cat "$MNT/one"
    assert grep -q 'pip install duckdb' "$MNT/one.rdd/error"
}
