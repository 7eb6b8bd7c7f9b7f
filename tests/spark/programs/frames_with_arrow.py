import datetime
import decimal
import shutil

import pandas
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Row, SparkSession

spark = SparkSession.builder.getOrCreate()
shutil.rmtree("arrow", ignore_errors=True)


def describe(label, frame):
    print(f"{label}: {frame!r}")
    for row in sorted(map(repr, frame.rdd.collect())):
        print(" ", row)


moment = datetime.datetime(2020, 1, 2, 3, 4, 5)
frame = spark.createDataFrame(
    [(1, 2, 0.1, "a", True, moment, moment.date(), decimal.Decimal("1.5"), [Row(t=moment)],
      {1: b"x"}),
     (3, None, None, None, False, None, None, None, None, {})],
    "n int, m long, f float, text string, flag boolean, at timestamp, day date, "
    "money decimal(5,2), l array<struct<t:timestamp>>, pairs map<int,binary>")
frame.write.parquet("arrow/own")
describe("again", spark.read.parquet("arrow/own"))
spark.createDataFrame([], "a short").write.save("arrow/empty")
describe("empty", spark.read.load("arrow/empty"))

pq.write_to_dataset(pa.table({"year": [2025, 2026], "day": ["2020-01-02", None],
                              "v": pa.array([1, 2], "uint8"), "at": [moment, None]}),
                    "arrow/hive", ["year", "day"])
describe("folders", spark.read.parquet("arrow/hive"))
describe("one folder", spark.read.schema("at timestamp_ntz").parquet("arrow/hive/year=2025"))

table = frame.toPandas()
print([str(kind) for kind in table.dtypes], table[["n", "m", "day", "money"]].to_dict("list"))
describe("pandas", spark.createDataFrame(
    pandas.DataFrame({"k": ["a"], "n": [1], "x": [0.5], "at": [moment]})))
