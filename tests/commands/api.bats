#!/usr/bin/env bats
# The API under rddfs-submit. What it shares with Spark is checked against Spark's recorded output.

load ../helpers

# Runs standard input as a program.
program() {
    cat >program.py
    run submit program.py
}

prints_what_spark_prints() {
    submit --conf spark.master='local[2]' "$ROOT/tests/spark/programs/$1.py" >printed
    diff "$ROOT/tests/spark/expected/$1.txt" printed
}

@test "operators within partitions give Spark's results" {
    prints_what_spark_prints narrow
}

@test "operators by key give Spark's results" {
    prints_what_spark_prints keyed
}

@test "the two ends of a DataFrame give Spark's results" {
    TZ=UTC prints_what_spark_prints frames
}

@test "actions give Spark's results" {
    prints_what_spark_prints actions
}

@test "closures, classes, broadcasts and accumulators give Spark's results" {
    prints_what_spark_prints sharing
}

@test "reading and writing files gives Spark's results" {
    prints_what_spark_prints files
}

@test "every method of PySpark's is there, with its parameters" {
    prints_what_spark_prints members
}

@test "a program has its arguments, its folder's modules and its own exit" {
    mkdir app
    echo 'double = lambda n: 2 * n' >app/helper.py
    cat >app/main.py <<'END'
import atexit, sys, helper
atexit.register(print, "last")
unclosed = open("note", "w")
unclosed.write("kept")
print(__name__, sys.argv[1:], sc.range(4).map(helper.double).sum())
sys.exit(3)
END
    run -3 submit app/main.py one 'two words'
    assert_output $'__main__ [\'one\', \'two words\'] 12\nlast'
    assert_equal "$(<note)" kept
}

@test "a last expression is rendered after what was printed, and an assignment is not" {
    program <<<$'print("first")\nsc.range(2).map(lambda n: (n, "x"))'
    assert_output $'first\n0\tx\n1\tx'
    program <<<'numbers = sc.range(2)'
    assert_success
    assert_output ''
}

@test "a traceback has the program's frames and none of ours" {
    program <<<$'def main():\n    sc.range(3).map(lambda n: 1 / n).collect()\nmain()'
    assert_failure 1
    assert_output --regexp 'line 3, in <module>.*line 2, in main.*ZeroDivisionError'
    refute_output --partial 'lib/rddfs'
}

@test "every way to make a context gives sc, and a local master sets its parallelism" {
    program <<'END'
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession
print(SparkContext("local[7]", "mine") is sc, sc.defaultParallelism, sc.appName)
sc.stop()
conf = SparkConf().set("spark.default.parallelism", 5).setExecutorEnv("WORD", "set")
print(SparkSession.builder.config(conf=conf).getOrCreate().sparkContext is sc)
import os
print(sc.range(9, numSlices=2).distinct().getNumPartitions(),
      sc.range(1).map(lambda n: os.environ["WORD"]).first())
END
    assert_output $'True 7 mine\nTrue\n5 set'
}

@test "what needs a JVM names the call and --master" {
    program <<'END'
from pyspark.sql import SparkSession, SQLContext
from pyspark.sql.functions import col
spark = SparkSession.builder.getOrCreate()
for call in ("sc.range(1).toDF('long').select", "sc.sequenceFile('x')", "spark.read.orc('x')", "col('x')",
             "spark.sql('')", "sc.textFile('hdfs://a/b')", "SQLContext(sc).sql",
             "import pyspark.ml"):
    try:
        exec(call)
    except (NotImplementedError, ImportError) as error:
        print(str(error).partition(" needs ")[0], "--master" in str(error), end=", ")
END
    assert_output "DataFrame.select True, SparkContext.sequenceFile True, DataFrameReader.orc True, \
col True, SparkSession.sql True, the URL hdfs://a/b True, SQLContext.sql True, pyspark.ml True, "
}

@test "what a cluster does not provide either names spark-submit, and not --master" {
    program <<'END'
from pyspark import SparkContext
for call in ("sc.range(1).barrier()", "sc.range(1).withResources(None)", "sc.show_profiles()",
             "sc._jvm", "SparkContext(gateway=1)"):
    try:
        exec(call)
    except NotImplementedError as error:
        print("spark-submit" in str(error) and "--master" not in str(error), end=" ")
END
    assert_output "True True True True True "
}

@test "a function that uses sc is refused with its line" {
    program <<<$'\nsc.range(2).map(lambda n: sc.range(n)).collect()'
    assert_failure 1
    assert_output --regexp 'program.py:2.*only the driver can use the SparkContext'
}

@test "take does not fail on a record past those that it wants" {
    program <<<'sc.parallelize([-1, -1, 1, -1, 2, 0], 3).filter(lambda n: 2 // n > 0).take(2)'
    assert_output $'1\n2'
}

@test "an accumulator counts a partition once, and in full after a take" {
    program <<'END'
seen = sc.accumulator(0)
numbers = sc.range(10000, numSlices=2).map(lambda n: seen.add(1) or n)
numbers.take(1)
print(0 < seen.value < 10000)
numbers.count(), numbers.sum(), numbers.take(3)
print(seen.value)
END
    assert_output $'True\n10000'
}

@test "partitions and steps that look alike draw different random numbers" {
    program <<'END'
from random import random
zeros = sc.parallelize([0] * 4, 4)
draws = [zeros.map(lambda _: random()).cache().collect() for _ in range(2)]
len({*draws[0], *draws[1]})
END
    assert_output 8
}

@test "threads run actions at once" {
    program <<'END'
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as pool:
    sums = list(pool.map(lambda n: sc.range(n, numSlices=3).map(abs).sum(), range(20)))
sums == [sum(range(n)) for n in range(20)]
END
    assert_output True
}

@test "a lineage of 1,000 steps and diamonds 30 deep are planned" {
    program <<'END'
chain = diamond = sc.range(3, numSlices=1)
for _ in range(1000):
    chain = chain.map(lambda n: n + 1)
for _ in range(30):
    diamond = diamond.union(diamond)
print(chain.collect(), diamond.getNumPartitions(), diamond.take(2))
END
    assert_output '[1000, 1001, 1002] 1073741824 [0, 1]'
}

@test "a chain of 1,000 calls in one expression compiles" {
    program <<<"sc.range(1)$(printf '.map(abs)%.0s' {1..1000})"
    assert_output 0
}

@test "record_start gives the same records wherever the splits fall" {
    printf 'title\n1 a\n  b\r\n  c\n2 d\r3 e\n\n  f\n4 g' >log
    program <<'END'
found = {tuple(sc.textFile("log", n, record_start=r"\d").collect()) for n in range(1, 36, 2)}
print(*found)
END
    assert_output "('title', '1 a\n  b\n  c', '2 d', '3 e\n\n  f', '4 g')"
}

@test "a module's records reach workers that have run none of the program's functions" {
    mkdir elsewhere
    printf 'class Box:\n    def __str__(self): return "box"\n' >elsewhere/boxes.py
    program <<'END'
import sys
sys.path.append("elsewhere")
import boxes
sc.parallelize([boxes.Box()])
END
    assert_output box
}

@test "a failed saveAsTextFile leaves no folder" {
    program <<<'sc.range(4, numSlices=2).map(lambda n: 1 / (3 - n)).saveAsTextFile("out")'
    assert_failure 1
    assert [ ! -e out ]
}

@test "a program may come through a pipe" {
    run -0 submit <(echo 'sc.range(4).map(lambda n: n * n).sum()')
    assert_output 14
}
