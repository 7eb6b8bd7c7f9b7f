#!/usr/bin/env bats
# Reading Parquet: against pyarrow, only as much as is needed, and never wrongly in silence.

load ../helpers
load tables

@test "simple columns are pyarrow's, however they are paged, encoded and compressed" {
    in_python <<'END'
import duckdb, itertools, os, polars, random
chance = random.Random(1)
kinds = {
    "flag": (pa.bool_(), lambda n: n % 3 == 0), "small": (pa.int8(), lambda n: n % 200 - 100),
    "u32": (pa.uint32(), lambda n: 2**32 - 1 - n), "wide": (pa.int64(), lambda n: (n - 99) * 2**50),
    "f32": (pa.float32(), lambda n: n / 7), "f64": (pa.float64(), lambda n: [-0.0, float("nan"), n / 3][n % 3]),
    "day": (pa.date32(), lambda n: n - 99), "ms": (pa.timestamp("ms"), lambda n: n - 99),
    "utc": (pa.timestamp("us", "UTC"), lambda n: n * 10**9), "ns": (pa.timestamp("ns"), lambda n: n * 1000),
    "text": (pa.string(), lambda n: "é" * (n % 5 == 4) + "x" * (n % 40) + str(n)[1:]),
    "raw": (pa.binary(), lambda n: bytes([n % 256]) * (n % 3))}

def cells(make, nulls):
    return [None if chance.random() < nulls else make(chance.randrange(1 + row)) for row in range(700)]

os.mkdir("t")
expected = open("../expected", "w")
for number, (version, codec, coded, nulls) in enumerate(itertools.product(
        ("1.0", "2.0"), ("none", "snappy", "zstd", "lz4", "gzip", "brotli"), (True, False), (0, 0.3))):
    table = pa.table({name: pa.array(cells(make, nulls), kind) for name, (kind, make) in kinds.items()})
    if not nulls and coded:
        table = table.cast(pa.schema([field.with_nullable(False) for field in table.schema]))
    pq.write_table(table, f"t/{number:02}.parquet", 400, data_page_version=version, compression=codec,
                   use_dictionary=coded, data_page_size=200, write_batch_size=30, dictionary_pagesize_limit=500,
                   write_page_checksum=True, write_statistics=number % 3 > 0, store_schema=number % 7 > 0)
duckdb.sql("copy (from 't/47.parquet') to 't/a.parquet'")
polars.read_parquet("t/47.parquet").write_parquet("t/b.parquet")
for name in sorted(os.listdir("t")):
    table = pq.read_table(f"t/{name}")
    table = table.set_column(9, "ns", table["ns"].cast(pa.timestamp("us")))
    expected.writelines(f"{list(map(str, row.values()))}\n" for row in table.to_pylist())
END
    mount_with_pyarrow
    script whole 'sc.parquetFile("t").map(lambda row: str([str(cell) for cell in row.values()]))'
    cmp expected "$MNT/whole"
    script opaque 'sc.parquetFile("t").mapPartitions(lambda rows: iter([str(list(map(str, row.values()))) for row in list(rows)]))'
    cmp expected "$MNT/opaque"
}

@test "a question reads only its columns, in the row groups that may match" {
    require_native
    in_python <<'END'
import os
rows = 300_000
pq.write_table(pa.table({"n": range(rows), "noise": [os.urandom(40) for _ in range(rows)],
                         "tags": [[n] for n in range(rows)], "kind": ["a", "b", None] * (rows // 3)}),
               "t.parquet", 140_000, compression={"n": "zstd", "kind": "zstd", "noise": "none"})
END
    mount_with_pyarrow
    script kinds 'sc.parquetFile("t.parquet").map(lambda row: row["kind"]).countByValue()'
    assert_equal "$(<"$MNT/kinds")" $'a\t100000\nb\t100000\n\t100000'
    assert [ "$(stat_of input_bytes_read)" -lt 10000 ]

    script late 'sc.parquetFile("t.parquet").filter(lambda row: row["n"] == 299_998).map(lambda row: (row["kind"], row["n"]))'
    assert_equal "$(<"$MNT/late")" $'b\t299998'
    assert [ "$(stat_of input_bytes_read)" -lt 200000 ]
    script sparse 'sc.parquetFile("t.parquet").filter(lambda row: row["n"] % 69_001 == 69_000).map(lambda row: (row["tags"], len(row["noise"])))'
    assert_equal "$(xargs <"$MNT/sparse")" '[69000] 40 [138001] 40 [207002] 40 [276003] 40'

    # A large file is known by its status, so an edit that leaves the footer must still show.
    script noise 'sc.parquetFile("t.parquet").map(lambda row: row["noise"]).max().hex()'
    local before
    before=$(<"$MNT/noise")
    in_python <<END
data = open("t.parquet", "rb").read()
open("t.parquet", "r+b").write(data.replace(bytes.fromhex("$before"), bytes(40)))
END
    assert [ "$(<"$MNT/noise")" != "$before" ]
}

@test "files with other columns, and folders that only look like numbers, lose nothing" {
    in_python <<'END'
import os
for folder, columns in ("01234", {"id": [1]}), ("98765", {"tag": ["x"], "id": [2]}):
    os.makedirs(f"t/zip={folder}")
    pq.write_table(pa.table(columns), f"t/zip={folder}/0.parquet")
END
    mount_with_pyarrow
    script all.jsonl 'sc.parquetFile("t")'
    assert_equal "$(<"$MNT/all.jsonl")" '{"id": 1, "zip": "01234", "tag": null}
{"id": 2, "zip": "98765", "tag": "x"}'
    script paths 'sc.parquetFile("t", ["tag"], with_path=True).first()'
    assert_equal "$(<"$MNT/paths")" "$SOURCE/t/zip=01234/0.parquet"$'\t{"tag": null}'

    : >"$SOURCE/t/1.parquet"
    refuses empty 'sc.parquetFile("t")' "t/1.parquet: it is empty" ignoreCorruptFiles
    remount_rddfs --python "$TABLES_PYTHON" --conf spark.files.ignoreCorruptFiles=true
    assert_equal "$(<"$MNT/empty.rdd/count") $(<"$MNT/empty.rdd/rejects")" $'2 t/1.parquet\t\tit is empty\t'

    mkdir "$SOURCE/t/_delta_log"
    refuses all.jsonl 'sc.parquetFile("t")' "/t is a Delta Lake table" delta_scan
    refuses some 'sc.parquetFile("t/zip=01234/*")' "Delta Lake"
    script one 'sc.parquetFile("t/zip=01234/0.parquet").count()'
    assert_equal "$(<"$MNT/one")" 1
    mkdir -p "$SOURCE"/ice/{data,metadata}
    cp -r "$SOURCE"/t/zip=01234 "$SOURCE/ice/data"
    touch "$SOURCE/ice/metadata/v1.metadata.json"
    refuses ice 'sc.parquetFile("ice")' "an Iceberg table"
}

@test "maps in maps and intervals are Python's, and a bad cell names its column and its cause" {
    in_python <<'END'
import duckdb
duckdb.sql("""copy (select map {'a': map {'b': [map {1: 2}]}} as m, interval '2 days 3 seconds' as i,
                           [interval '1 month', null] as l) to 'odd.parquet'""")
duckdb.sql("copy (select 1 as n, 'infinity'::date as d, ['-infinity'::timestamp] as t) to 'inf.parquet'")
pq.write_table(pa.table({"t": pa.array([0], pa.timestamp("us", "Asia/Tokyo")), "d": pa.array([5], pa.duration("us"))}), "zoned.parquet")
for name, cells in ("flat", [0x1122334455]), ("nested", [[0x1122334455]]):
    pq.write_table(pa.table({"v": cells}), name, compression="none", write_statistics=False, write_page_checksum=True)
    data = open(name, "rb").read()
    open(name, "wb").write(data.replace(b"\x55\x44\x33", b"\x56\x44\x33"))
END
    mount_with_pyarrow
    script odd 'sc.parquetFile("odd.parquet").union(sc.parquetFile("zoned.parquet")).map(lambda row: list(row.values())).map(repr)'
    assert_equal "$(sed 's/datetime\.//g' "$MNT/odd")" "[{'a': {'b': [{1: 2}]}}, timedelta(days=2, seconds=3), [timedelta(days=30), None]]
[datetime(1970, 1, 1, 9, 0, tzinfo=zoneinfo.ZoneInfo(key='Asia/Tokyo')), timedelta(microseconds=5)]"
    refuses d 'sc.parquetFile("inf.parquet")' "column 'd' of inf.parquet: a date is infinite"
    refuses t 'sc.parquetFile("inf.parquet", ["t"])' "column 't' of inf.parquet: a date is infinite"
    refuses flat 'sc.parquetFile("flat")' "column 'v'" checksum
    refuses nested 'sc.parquetFile("nested")' "column 'v'" checksum
}
