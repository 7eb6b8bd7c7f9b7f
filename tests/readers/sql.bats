#!/usr/bin/env bats
# NAME.rdd.sql, RDDs as Arrow streams, and pictures.

load ../helpers
load tables

HITS='from datetime import datetime
sc.range(6, numSlices=3).map(lambda n: {
    "url": f"/{n % 2}", "Seconds": n / 2, "status": 200 + n, "mixed": n or "x", "at": datetime(2026, 1, 1, n)})'

# query NAME TEXT
query() {
    printf '%s\n' "$2" >"$MNT/ctl/$1.rdd.sql"
}

# query_fails NAME TEXT WORDS
query_fails() {
    query "$1" "$2"
    run -1 cat "$MNT/$1"
    run -0 cat "$MNT/$1.rdd/error"
    assert_output --partial "$3"
}

@test "a query over datasets and files is lazy, cached, current, and in the lineage" {
    mount_with_pyarrow
    script hits "$HITS"
    printf 'url,title\n/0,Home\n/1,Shop\n' >"$SOURCE/pages.csv"
    query slow.csv "with hits as (select url, seconds, status from hits)
select title, max(seconds) as worst, sum(status) as n from hits join 'pages.csv' using (url) group by all order by 1;"

    assert_equal "$(ls "$MNT/slow.csv.rdd/parents")" hits
    assert_stat partitions_computed 0
    assert_equal "$(<"$MNT/slow.csv")" $'title,worst,n\nHome,2.0,606\nShop,2.5,609'
    assert_equal "$(cd "$MNT/slow.csv.rdd/parents" && echo *)" 'hits pages.csv'
    sed -i s/Shop/Sale/ "$SOURCE/pages.csv"
    assert_equal "$(tail -1 "$MNT/slow.csv")" Sale,2.5,609

    remount_rddfs --python "$TABLES_PYTHON"
    assert_equal "$(tail -1 "$MNT/slow.csv")" Sale,2.5,609
    assert_stat partitions_computed 0
    query twice 'select count(*) as n from slow.csv a, "slow.csv" b where a.n < b.n'
    script types 'sc.rdd("slow.csv").map(lambda row: type(row["n"]).__name__).first()'
    assert_equal "$(cat "$MNT"/{twice,types})" $'{"n": 1}\nint'
}

@test "a query's arguments are values, and one without rows keeps its columns" {
    mount_with_pyarrow
    script hits "$HITS"
    # shellcheck disable=SC2016
    query find.csv 'select status, url from hits where url = $1 and status >= $2'
    assert_equal "$(<"$MNT/find.csv.rdd/args/%2F1.rdd/args/205")" $'status,url\n205,/1'
    assert_equal "$(<"$MNT/find.csv.rdd/args/' or ''='.rdd/args/0")" 'status,url'
    run -1 cat "$MNT/find.csv"
    assert grep -q 'takes 2 arguments, and got 0' "$MNT/find.csv.rdd/error"

    script none 'sc.range(0)'
    query nothing.csv 'select url, avg(seconds) as mean from none where status > 1 group by url'
    query wide.csv 'create macro half(n) as n / 2; pivot (select url, half(status) as h from small) on url using sum(h)'
    script small '[{"url": "a", "status": 4}, {"url": "b", "status": 6}]'
    assert_equal "$(cat "$MNT"/{nothing,wide}.csv)" $'url,mean\na,b\n2.0,3.0'
}

differs_from() {
    [[ $(<"$MNT/$1") != "$2" ]]
}

@test "a query that reads the clock expires" {
    mount_with_pyarrow
    query now $'-- expire: 0.1\nselect epoch_us(now())'
    eventually differs_from now "$(<"$MNT/now")"
}

@test "a query's mistakes are named" {
    mount_with_pyarrow
    script hits.jsonl "$HITS"
    query_fails a 'selec 1' 'syntax error at or near "selec"'
    query_fails a 'from hits' 'there is one named hits.jsonl'
    query_fails a 'select secnds from hits.jsonl' 'Candidate bindings: "Seconds"'
    query_fails a 'from hits.jsonl' "hits.jsonl cannot be a table: record 2 "
}

@test "DuckDB, Polars and pyarrow read an RDD as a table" {
    mount_with_pyarrow
    script all <<'END'
import duckdb, polars, pyarrow
hits = sc.range(200_000, numSlices=3).map(lambda n: {"n": n, "late": "x" if n > 199_000 else None})
print("loading")
assert polars.DataFrame(hits).shape == (200_000, 2)
assert pyarrow.table(hits).schema.types == [pyarrow.int64(), pyarrow.string()]
duckdb.sql("select count(a.late) as n from hits a join hits b using (n)")
END
    assert_equal "$(<"$MNT/all")" '{"n": 999}'
    assert grep -q loading "$MNT/all.rdd/log"
}

@test "a figure is the picture that its name asks for, with the same bytes each time" {
    "$TABLES_PYTHON" -c 'import importlib.util as u; exit(not u.find_spec("matplotlib"))' ||
        skip "BENCH_PYTHON has no matplotlib"
    DISPLAY=:99 mount_with_pyarrow
    script a.png $'import matplotlib.pyplot as plt\nprint("drawing")\nplt.plot([1, 3])\nplt.show()'
    script a.svg $'import pandas\npandas.Series([1, 3]).plot()'
    script a.pdf $'from matplotlib.figure import Figure\nfigure = Figure()\nfigure.subplots().plot([1, 3])\nfigure'
    cp "$MNT"/a.{png,svg,pdf} .
    assert_equal "$(tail -c 8 a.png | head -c 4) $(tail -1 a.svg) $(head -c 4 a.pdf)" 'IEND </svg> %PDF'
    run -1 grep -a -e CreationDate -e dc:date a.pdf a.svg

    echo '# again' >>"$MNT/ctl/a.svg.py"
    cmp a.svg "$MNT/a.svg"
    refuses chart "$(<"$CTL/a.pdf.py")" 'must end with .png'
}
