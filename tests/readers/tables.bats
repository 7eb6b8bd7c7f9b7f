#!/usr/bin/env bats
# Parquet, Arrow, and scripts that end with a table.

load ../helpers
load tables

@test "parquetFile gives what pyarrow does for each type, in a partition for each run of row groups" {
    in_python <<'END'
columns = {
    **{str(kind): pa.array([1, None, 127], kind) for kind in (pa.int8(), pa.int16(), pa.float32())},
    "u32": pa.array([2**32 - 1, 0, None], pa.uint32()), "u64": pa.array([2**64 - 1, 0, 1], pa.uint64()),
    "i64": [-2**63, None, 0], "real": [0.1, None, -0.0], "flag": [True, None, False],
    "text": ["é\0", None, ""], "raw": [b"\xff", b"", None], "none": [None] * 3,
    "large": pa.array(["a", None, "c"], pa.large_string()),
    "coded": pa.array(["a", None, "a"]).dictionary_encode(), "lists": [[["x"], None, []], None, []],
    "nested": [{"a": [date(2020, 1, 2)], "b": 1}, None, {"a": None, "b": None}],
    "money": [Decimal("1.50"), None, Decimal("-2.25")], "at": [datetime(2020, 1, 2, 3), None, datetime.min],
    "huge": [Decimal(10**37), Decimal(1), None], "wide": pa.array([1, None, -2], pa.decimal128(38, 3)),
    "millis": pa.array([-1, None, 0], pa.timestamp("ms")), "day": [date.min, date.max, None],
    "span": [timedelta(-1, 5), None, timedelta()], "clock": [time(1, 2), None, None]}
table = pa.concat_tables([pa.table(columns)] * 3000).append_column("n", pa.array(range(9000)))
pq.write_table(table, "t.parquet", row_group_size=2000)
open("../expected", "w").writelines(repr(row) + "\n" for row in table.to_pylist())
END
    mount_with_pyarrow
    script rows 'sc.parquetFile("t.parquet").map(repr)'
    cmp expected "$MNT/rows"
    assert [ "$(status_of rows partitions)" -gt 1 ]

    local before
    before=$(stat_of records_python)
    script some 'sc.parquetFile("t.parquet", columns=["n", "text", "day", "money"]).filter(lambda r: r["n"] == 8997)'
    assert_equal "$(<"$MNT/some")" '{"n": 8997, "text": "é\u0000", "day": "0001-01-01", "money": 1.50}'
    [[ " ${TEST_OPTIONS[*]} " == *" --no-native "* ]] || assert_stat records_python "$before"

    refuses wrong 'sc.parquetFile("t.parquet", ["m"])' "t.parquet" "no column 'm'"
    refuses late 'sc.parquetFile("t.parquet").map(lambda r: 1 / (r["n"] - 8000))' "t.parquet, row 8001"
    head -c 9000 "$SOURCE/t.parquet" >"$SOURCE/cut.parquet"
    refuses cut 'sc.parquetFile("cut.parquet")' "cut.parquet does not end as Parquet files do"
}

@test "Hive's folders give columns, and are tracked and cached like any input" {
    in_python <<'END'
table = pa.table({"year": [2025, 2026, None], "shop": ["a/b", "7", "c"], "n": [1, 2, 3]})
pq.write_to_dataset(table, "sales", ["year", "shop"], basename_template="{i}.parquet")
open("sales/_SUCCESS", "w")
END
    mount_with_pyarrow
    script sales.jsonl 'sc.parquetFile("sales")'
    run -0 cat "$MNT/sales.jsonl"
    assert_output '{"n": 1, "year": 2025, "shop": "a/b"}
{"n": 2, "year": 2026, "shop": "7"}
{"n": 3, "year": null, "shop": "c"}'

    local before
    before=$(stat_of partitions_computed)
    touch "$SOURCE"/sales/*/*/*
    cp -R "$SOURCE"/sales/year={2026,2027}
    assert_equal "$(sed -n 3p "$MNT/sales.jsonl")" '{"n": 2, "year": 2027, "shop": "7"}'
    assert_stat partitions_computed $((before + 1))
}

@test "NAME.parquet and NAME.arrow have typed columns, which pyarrow, DuckDB, Polars and pandas read" {
    mount_with_pyarrow
    script records <<'END'
import collections, dataclasses, datetime, decimal, uuid
from pyspark.sql import Row
names = "n real text day money tags id".split()
makers = dict, Row, collections.namedtuple("T", names), dataclasses.make_dataclass("D", names)

def record(n):
    late = n > 100_000
    values = (n, n + 0.5 if late else n, "é" if late else None, None, None, None, None)
    if n % 1000 == 0:
        values = values[:3] + (datetime.date(2020, 1, 2), decimal.Decimal(n) / 10**4,
                               [{"k": {2, 1}}], uuid.UUID(int=0))
    return makers[n // 1000 % 4 if n % 1000 == 0 else 0](**dict(zip(names, values)))

sc.range(140_000, numSlices=3).map(record).cache()
END
    for name in t.parquet t.arrow t.parquet.gz; do
        script "$name" 'sc.rdd("records")'
    done
    script times.parquet 'from datetime import *
from decimal import Decimal
east = timezone(timedelta(hours=2))
sc.parallelize([(datetime(1, 1, 1), datetime(2020, 1, 1, tzinfo=east), timedelta(-1), Decimal("-1E+2")),
                (None, None, None, Decimal("0.5")), (None, None, None, None), (None, None, None, 7),
                (datetime.max, None, None, Decimal("0.125"))], 4)'
    script again.parquet 'sc.parquetFile("times.parquet")'
    cp "$MNT/times.parquet" "$SOURCE"
    cmp "$MNT"/{times,again}.parquet
    script pairs.parquet '[("a", 1)]'
    script none.parquet 'sc.emptyRDD()'
    zcat "$MNT/t.parquet.gz" >unzipped

    in_python <<'END'
import duckdb, pandas, polars
assert duckdb.sql(f"select sum(n), count(text) from '{mnt}/t.parquet'").fetchall() == [(9799930000, 39999)]
table = pq.read_table(f"{mnt}/t.parquet")
assert table.equals(pa.ipc.open_file(f"{mnt}/t.arrow").read_all())
assert [str(kind) for kind in table.schema.types[:5]] == [
    "int64", "double", "string", "date32[day]", "decimal128(38, 1)"], table.schema
assert table.slice(101_000, 1).to_pylist() == [{
    "n": 101_000, "real": 101_000.5, "text": "é", "day": date(2020, 1, 2), "money": Decimal("10.1"),
    "tags": [{"k": [1, 2]}], "id": "00000000-0000-0000-0000-000000000000"}]
for read, name in ((polars.read_parquet, "parquet"), (polars.read_ipc, "arrow"),
                   (pandas.read_parquet, "parquet"), (pandas.read_feather, "arrow")):
    assert read(f"{mnt}/t.{name}").shape == (140_000, 7)
assert len(pq.read_table(f"{mnt}/t.parquet.rdd/parts/part-00001")) == 46_667
times = pq.read_table("times.parquet").to_pydict()
assert [cells[0] for cells in times.values()] == [
    datetime.min, datetime(2019, 12, 31, 22, tzinfo=timezone.utc), timedelta(-1), -100]
assert times["_1"][4] == datetime.max and times["_4"][1:] == [Decimal("0.5"), None, 7, Decimal("0.125")]
assert duckdb.sql(f"select _1, _2 from '{mnt}/pairs.parquet'").fetchall() == [("a", 1)]
assert duckdb.sql(f"from '{mnt}/none.parquet'").fetchall() == []
END
    cmp unzipped "$MNT/t.parquet"
    assert_equal "$(status_of t.parquet state) $(<"$MNT/t.parquet.rdd/count")" "cached 140000"
}

@test "records that do not fit one schema are an error that names the column and the record" {
    mount_with_pyarrow
    refuses a.parquet 'sc.parallelize([{"id": n, "v": n if n < 3 else "x"} for n in range(4)], 2)' \
        "record 4 " "column 'v' is int64" "{'id': 3, 'v': 'x'}"
    refuses b.arrow '[{"v": [1]}, {"v": None}, {"v": [True]}]' "record 3 " "column 'v'"
    refuses c.parquet '[{"v": 0.5}, {"v": 2**53 + 1}]' "record 2 " "column 'v' is double"
    refuses d.parquet '[{"v": object()}]' "record 1 " "column 'v'"
    refuses e.parquet '[{"v": 1}, (1, 2)]' "record 2 " "fields without names"
}

@test "a script that ends with a table gives its rows" {
    mount_with_pyarrow
    script sql.csv $'import duckdb\nduckdb.sql("select 1 as a, 2 as b")'
    script twice.csv $'import duckdb\nduckdb.sql("select 1 as a, 2.50 as a")'
    script lazy.csv $'import polars\npolars.LazyFrame({"a": ["x", None], "b": [[1], []]})'
    script grouped.csv $'import pandas\npandas.DataFrame({"k": list("aba"), "n": [1, 2, 3]}).groupby("k").n.sum()'
    script filtered.csv $'import pandas\npandas.DataFrame({"n": [1, None, 3]}).query("n != 1")'
    script mixed.jsonl $'import pandas\npandas.DataFrame({"a": [1, "x", None]})'
    script zoned.jsonl $'import pyarrow\npyarrow.table({"t": pyarrow.array([0], pyarrow.timestamp("s", "UTC"))})'
    script empty.csv $'import duckdb\nduckdb.sql("select 1 as a, 2 as b where false")'
    script long $'import pyarrow\npyarrow.table({"n": range(70_000)})'
    script total 'sc.rdd("long").map(lambda row: row["n"]).sum()'

    run -0 cat "$MNT"/{sql,twice,lazy,grouped,filtered}.csv "$MNT/total"
    assert_output "$(printf '%s\n' a,b 1,2 a,a 1,2.50 a,b 'x,[1]' ',[]' k,n a,4 b,2 n '""' 3.0 2449965000)"
    run -0 cat "$MNT"/{mixed.jsonl,zoned.jsonl,empty.csv}
    assert_output "$(printf '%s\n' '{"a": '{1,'"x"',null}'}' '{"t": "1970-01-01T00:00:00+00:00"}' a,b)"
}

@test "the files of parts.parquet have one schema, and dicts without fixed keys are maps" {
    mount_with_pyarrow
    script r 'sc.range(12_000, numSlices=4).filter(lambda n: n >= 3000).map(lambda n: {
    "n": n if n < 11_000 else n + 0.5, "none": {}, "tags": {f"k{n}": n} if n > 5990 else {"a": 1},
    **({"late": "x"} if n > 11_000 else {})})'
    script empty $'import duckdb\nduckdb.sql("select 1 as a where false")'
    in_python <<'END'
import duckdb, pandas, polars
for ending, read in ("parquet", polars.read_parquet), ("feather", polars.read_ipc):
    assert read(f"{mnt}/r.rdd/parts.{ending}/*").shape == (9000, 4)
assert pandas.read_parquet(f"{mnt}/r.rdd/parts.parquet").shape == (9000, 4)
assert duckdb.sql(f"select count(late), max(n), max(tags['k7000']), max(cardinality(none)) "
                  f"from '{mnt}/r.rdd/parts.parquet/*.parquet'").fetchall() == [(999, 11_999.5, 7000, 0)]
assert pq.read_table(f"{mnt}/r.rdd/parts.parquet").equals(pq.read_table(f"{mnt}/r.rdd/data.parquet"))
assert pq.read_schema(f"{mnt}/empty.rdd/data.parquet") == pa.schema({"a": pa.int32()})
END
}

@test "a DataFrame is a script's result, with its columns and their types even if it is empty" {
    mount_with_pyarrow
    script named.csv 'sc.parallelize([("a", 1)]).toDF(["k", "n"])'
    script none.csv 'sc.emptyRDD().toDF("k string, n int")'
    script written.jsonl $'print("saving")\nsc.parallelize([(1,)]).toDF().write.csv("out")'
    assert_equal "$(cat "$MNT"/{named.csv,none.csv,written.jsonl})" $'k,n\na,1\nk,n\n{"_1": 1}'
    in_python <<'END'
assert pq.read_schema(f"{mnt}/none.csv.rdd/data.parquet").types == [pa.string(), pa.int32()]
END
    TZ=UTC submit --python "$TABLES_PYTHON" "$ROOT/tests/spark/programs/frames_with_arrow.py" >printed
    diff "$ROOT/tests/spark/expected/frames_with_arrow.txt" printed
}
