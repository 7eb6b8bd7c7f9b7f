import collections
import datetime
import decimal
import pathlib
import shutil

from _report import show_failure
from pyspark.sql import Row, SparkSession
from pyspark.sql.types import LongType, StructType

spark = SparkSession.builder.getOrCreate()
sc = spark.sparkContext
shutil.rmtree("frames", ignore_errors=True)


def write(name, content):
    path = pathlib.Path("frames", name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def describe(label, frame):
    print(f"{label}: {frame!r}")
    for row in sorted(map(repr, frame.rdd.collect())):
        print(" ", row)


def parts(folder):
    return "".join(path.read_text() for path in sorted(pathlib.Path(folder).glob("part-*")))


typed = write("typed.csv", """n,big,huge,real,day,at,flag,text,,N,mixed,none
1,3000000000,99999999999999999999,1.5,2020-01-02,2020-01-02 03:04:05,true,a,x,007,1,
+2,1,1,1e3,2021-12-31,2020-01-02T03:04:05.25Z,FALSE,"b,c",y,-8,2020-01-02,

,,,NaN,,2020-01-02,,"",z,9,true,
""")
describe("csv", spark.read.csv(typed))
describe("inferred", spark.read.option("header", True).csv(typed, inferSchema=True))
odd = write("odd.csv", '''a,b,c
"say \\"hi\\"","two ""quotes"" here",5"
 1 , "x" ,"y"\x20
NA,"",
short
1,2,3,4
#note,1,2
a,b,c
"open,1
''')
describe("odd", spark.read.csv(odd, header=True))
describe("options", spark.read.csv(odd, header=True, escape='"', nullValue="NA", comment="#",
                                   ignoreLeadingWhiteSpace=True, ignoreTrailingWhiteSpace=True))
guesses = write("guesses.csv", "a,b,c,d,e,f,g\n 1,1d,2020-1-2,2020-01,Inf,1_0,2020-01-02 03:04\n")
describe("guesses", spark.read.csv(guesses, header=True, inferSchema=True))
bad = write("bad.tsv", "1\t02/03/2020\t1.255\nx\t31/12/1999\t2\n3\n")
for mode in "PERMISSIVE", "DROPMALFORMED":
    columns = "n int not null, day date, `the sum` decimal(5,2), _corrupt_record string"
    describe(mode, spark.read.schema(columns)
             .options(sep="\t", dateFormat="dd/MM/yyyy", mode=mode).csv(bad))
show_failure("FAILFAST", lambda: spark.read.csv(bad, "n int", mode="FAILFAST").rdd.collect())
write("many/1.csv", "\ufeffk;v\r\na;1\r\n")
folder = str(pathlib.Path(write("many/2.csv", '\nkey;value\n"b\nc";2\n')).parent)
describe("multiLine", spark.read.format("csv").load(
    folder + "/2.csv", sep=";", header=True, multiLine=True))
write("many/2.csv", "k;v\nb;2")
describe("folder", spark.read.csv(folder, sep=";", header="true", inferSchema="true"))
describe("latin", spark.read.csv(write("latin.csv", b"caf\xe9\n"), encoding="ISO-8859-1"))

events = write("events.json", """\
{"n": 1, "user": {"name": "Ann", "age": 3}, "tags": ["a"], "any": 1.50, "e": {}}

[{"n": 2.5, "user": {"id": 99999999999999999999}, "any": "x", "none": null}, \
{"tags": [], "any": [1, 2]}]
{"broken
{"user": null, "flag": true, "any": true, "deep": [{"a": 1}, {"b": [null]}]}
""")
describe("json", spark.read.json(events))
describe("dropped", spark.read.json(events, mode="DROPMALFORMED", primitivesAsString=True))
describe("schema", spark.read.json(events, "n long, user map<string,string>, tags array<string>"))
describe("whole", spark.read.json(write("whole.json", '[\n {"at": "2020-01-02T03:04:05"},\n {}\n]'),
                                  "at timestamp", multiLine=True))
describe("of lines", spark.read.json(sc.parallelize(['{"b": 1, "a": ""}'])))

Point = collections.namedtuple("Point", "y x")
describe("tuples", sc.parallelize([("a", 1, None), ("b", None, 2.5)]).toDF(["k"]))
describe("dicts", sc.parallelize([{"b": 1, "a": {"k": [1]}}, {"b": 2, "c": 3}]).toDF())
describe("renamed", sc.parallelize([Point(1, Row(z=True))]).toDF(["p", "q"]).toDF("r", "s"))
describe("list", spark.createDataFrame([{"b": 1}, {"a": 1.0, "b": "x"}]))
describe("scalars", spark.createDataFrame([1, None], LongType()))
describe("empty", sc.emptyRDD().toDF("k string, v: array<int>"))
for label, data, schema in (
        ("no records", [], ["a"]), ("no columns", [1], None), ("only None", [(None,)], None),
        ("int and float", [(1,), (2.5,)], None), ("int for double", [(1,)], "a double"),
        ("too large", [(300,)], "a byte"), ("too wide", [(1, 2)], "a int"),
        ("null", [(None,)], StructType().add("a", "string", False))):
    show_failure(label, lambda: spark.createDataFrame(data, schema).collect())

moment = datetime.datetime(2020, 1, 2, 3, 4, 5, 120000)
flat = spark.createDataFrame([
    (1, 0.1, 1e10, ' say "hi", a\\b ', True, moment, moment.date(), decimal.Decimal("1.5")),
    (None, None, float("nan"), "", None, None, None, None),
    (-2, 1e-4, 100.0, "漢字\tand a rather long text", False, moment.replace(microsecond=0), None,
     None)],
    "n int, f float, d double, text string, flag boolean, at timestamp, day date, "
    "money decimal(5,2)")
nested = spark.createDataFrame(
    [([1, None], {1: "a"}, Row(a=None, b=1.0), b"\x01\xff", decimal.Decimal(2))],
    "l array<long>, m map<int,string>, s struct<a:string,b:double>, raw binary, x decimal(38,18)")
describe("flat", flat)
print(flat.columns, flat.count(), flat.first().n, flat.dtypes[1], flat.schema["money"])
flat.show()
flat.show(1, truncate=False)
nested.show(truncate=8)
nested.show(vertical=True)
nested.printSchema()

flat.coalesce(1).write.csv("frames/out", header=True)
print(parts("frames/out"))
show_failure("exists", lambda: flat.write.csv("frames/out"))
flat.coalesce(1).write.mode("overwrite").option("sep", "|").csv(
    "frames/out", escape='"', nullValue="-")
print(parts("frames/out"))
flat.coalesce(1).write.json("frames/out", mode="overwrite")
print(parts("frames/out"))
nested.write.format("json").mode("overwrite").save("frames/out")
nested.write.json("frames/out", mode="append")
print(parts("frames/out"))
