#!/usr/bin/env bats
# --master, on a standalone cluster of two workers that listens on loopback alone. tests/spark/run
# sets $SPARK_PYTHON and $QUICK_JVM. Applications are slow to start, so most tests share one mount.

load ../helpers

PATIENCE=180
: "${SPARK_PYTHON:?names a Python that has PySpark}"

# patiently COMMAND...: `eventually`, at the pace of JVMs.
patiently() {
    local deadline=$((SECONDS + PATIENCE))

    until "$@"; do
        ((SECONDS < deadline)) || fail "never came true: $*" || return
        sleep 0.2
    done
}

# start_daemon NAME CLASS [ARGUMENT...]
start_daemon() {
    SPARK_DAEMON_MEMORY=256m SPARK_DAEMON_JAVA_OPTS="-Dspark.master.rest.enabled=false $QUICK_JVM" \
        "$SPARK_HOME/bin/spark-class" "org.apache.spark.deploy.$2" --host 127.0.0.1 --port 0 \
        --webui-port 0 "${@:3}" </dev/null &>"$WORK/$1.log" 3>&- &
    echo $! >"$WORK/$1.pid"
    disown
}

start_cluster() {
    local name

    start_daemon master master.Master
    patiently grep -q 'New state: ALIVE' "$WORK/master.log"
    MASTER=$(grep -om1 'spark://127.0.0.1:[1-9][0-9]*' "$WORK/master.log")
    for name in worker1 worker2; do
        start_daemon $name worker.Worker --cores 1 --memory 1g --work-dir "$WORK/$name" "$MASTER"
    done
}

setup_file() {
    make_folders
    export SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_DIRS=$WORK/local PYSPARK_PYTHON=$SPARK_PYTHON
    export TMPDIR=$WORK/temporary
    SPARK_HOME=$("$SPARK_PYTHON" -c 'import pyspark; print(*pyspark.__path__)')
    export WORK SOURCE CTL CACHE MNT SPARK_HOME MASTER DAEMON_PID
    mkdir "$WORK/events" "$TMPDIR" "$WORK/remote" "$WORK/marks"
    cp -R "$ROOT"/examples/data/* "$SOURCE"
    start_cluster

    setup
    RDDFS_TEST_SECONDS=1800 mount_rddfs "${ON_CLUSTER[@]}" --workers 1 \
        --conf spark.eventLog.enabled=true --conf "spark.eventLog.dir=$WORK/events" \
        --conf spark.eventLog.compress=false --conf spark.eventLog.rolling.enabled=false \
        --conf "spark.hadoop.fs.viewfs.mounttable.test.link./data=file://$WORK/remote"
}

# descendants PID
descendants() {
    local child

    for child in $(ps -o pid= --ppid "$1"); do
        echo "$child"
        descendants "$child"
    done
}

teardown_file() {
    local name pid started=()

    for name in daemon worker1 worker2 master; do
        pid=$(<"$WORK/$name.pid")
        mapfile -t -O "${#started[@]}" started < <(echo "$pid" && descendants "$pid")
        kill "$pid" 2>/dev/null || true
    done
    for pid in "${started[@]}"; do
        patiently has_ended "$pid"
    done
    DAEMON_PID='' clean_up
}

setup() {
    ON_CLUSTER=(--master "$MASTER" --python "$SPARK_PYTHON" --conf spark.ui.enabled=false
        --conf spark.executor.memory=512m --conf "spark.rddfs.timeout=$PATIENCE"
        --conf "spark.driver.extraJavaOptions=$QUICK_JVM" --conf spark.sql.shuffle.partitions=2
        --conf "spark.executor.extraJavaOptions=$QUICK_JVM")
    cd "$WORK" || return
}

teardown() {
    :
}

# events NAME: how many of these Spark has logged.
events() {
    cat "$WORK"/events/* | grep -c "^{\"Event\":\"SparkListener$1\""
}

events_are() {
    [[ $(events "$1") == "$2" ]]
}

is_idle() {
    events_are JobEnd "$(events JobStart)"
}

# assert_gives NAME TEXT: the dataset, or another file of the mount.
assert_gives() {
    run timeout "$PATIENCE" cat "$MNT/$1"
    ((status == 0)) || fail "$(<"$MNT/${1%%.rdd/*}.rdd/error")" || return
    assert_output "$2"
}

# assert_fails NAME TEXT: with an error that holds TEXT, in a few lines.
assert_fails() {
    run -1 timeout "$PATIENCE" cat "$MNT/$1"
    run -0 cat "$MNT/$1.rdd/error"
    assert_output --partial "$2"
    refute_output --regexp 'java\.|py4j|Traceback'
    assert [ "${#lines[@]}" -le 5 ]
}

# Each of its partitions leaves a mark, and then waits for the gate to open.
gated_script() {
    script "$1" <<END
import os, time
def gated(index, records):
    with open("$WORK/marks/$1-%d" % index, "w") as mark:
        print(os.getpid(), file=mark)
    while not os.path.exists("$WORK/marks/$1-open"):
        time.sleep(0.1)
    return records
$2.mapPartitionsWithIndex(gated)
END
}

# holds_both_cores NAME: two of a gated script's partitions have started, whichever they are.
holds_both_cores() {
    [[ $(cat marks/"$1"-[0-9] 2>/dev/null | wc -l) == 2 ]]
}

driver_pid() {
    local pid

    for pid in $(descendants "$DAEMON_PID"); do
        [[ $(<"/proc/$pid/comm") != java ]] || echo "$pid"
    done
}

@test "no application starts before something needs it" {
    script lazy 'sc.textFile("app.log").map(len)'
    run -0 ls "$MNT/lazy.rdd/lineage"
    assert_output $'1-textFile\n2-map'
    assert_equal "$(driver_pid)" ''
}

@test "a shell script runs on the executors, with its argument and its input's warning" {
    printf 'tea\ncaf\xe9\ntoast\n' >"$SOURCE/menu"
    # shellcheck disable=SC2016 # the script's own shell expands it
    printf '%s\n' '# from: menu' 'grep -c "$1"' >"$MNT/ctl/dishes.rdd.sh"

    assert_equal "$(<"$MNT/dishes.rdd/args/t")" 2
    assert_equal "$(status_of dishes.rdd/args/t warnings)" 1
}

@test "every example gives the same bytes as on the built-in engine" {
    local script name

    cp "$ROOT"/examples/scripts/*.py "$MNT/ctl/"
    for script in "$ROOT"/examples/scripts/*.py; do
        name=$(basename "$script" .py)
        [[ $name == web_statuses ]] || assert_gives "$name" "$(<"$ROOT/examples/expected/$name")"
    done
    run ! cat "$MNT/web_statuses"
    assert_regex "$(<"$MNT/web_statuses.rdd/error")" 'is compressed, so with --master'
    assert_equal "$(events ApplicationStart)" 1
}

@test "shuffles, unions, persisted steps and accumulators agree with the built-in engine" {
    script shapes <"$BATS_TEST_DIRNAME/shapes.py"
    assert_gives shapes "$(submit "$BATS_TEST_DIRNAME/shapes.py")"
}

@test "a script sees the real master and application" {
    script who 'print(sc.master, sc.applicationId)'
    run -0 cat "$MNT/who"
    assert_output "$MASTER $(basename "$WORK"/events/* .inprogress)"
}

@test "a part file costs one Spark task, and none once it is cached" {
    local before

    patiently is_idle
    before=$(events TaskEnd)
    script squares 'sc.range(40, numSlices=20).map(lambda n: n * n)'
    assert_gives squares.rdd/parts/part-00003 $'36\n49'
    assert_gives squares.rdd/parts/part-00003 $'36\n49'
    assert_equal "$(status_of squares cached_parts)" 3
    patiently is_idle
    assert_equal "$(events TaskEnd)" $((before + 1))
}

@test "count, sum and take bring back only the answer" {
    local before
    before=$(stat_of cache_memory_bytes)

    script many 'sc.range(2_000_000, numSlices=2).cache()'
    assert_gives many.rdd/count 2000000
    assert_gives many.rdd/sum 1999999000000
    assert_gives many.rdd/take/2 $'0\n1'
    assert [ $(($(stat_of cache_memory_bytes) - before)) -lt 100000 ]
}

@test "inputs, side files and modules are current at each open" {
    echo one >"$SOURCE/words.txt"
    echo -n '!' >"$SOURCE/suffix.txt"
    mkdir "$MNT/ctl/lib"
    echo 'def change(word): return word.upper()' >"$MNT/ctl/lib/words.py"
    script words 'from lib.words import change
sc.textFile("words.txt", 1).map(lambda word: change(word) + open("suffix.txt").read())'
    assert_gives words 'ONE!'

    echo two >>"$SOURCE/words.txt"
    assert_gives words $'ONE!\nTWO!'
    echo -n '?' >"$SOURCE/suffix.txt"
    assert_gives words $'ONE?\nTWO?'
    echo 'def change(word): return word.title()' >"$MNT/ctl/lib/words.py"
    assert_gives words $'One?\nTwo?'

    script piped 'sc.parallelize([0], 1).pipe("cat suffix.txt")'
    assert_gives piped '?'
    echo -n . >"$SOURCE/suffix.txt"
    assert_gives piped .
}

@test "a live log is followed, unless it is compressed" {
    printf 'one\ntw' >"$SOURCE/live.log"
    script shouted 'sc.textFile("live.log*").map(str.upper)'
    exec 5<"$MNT/shouted.rdd/follow"
    assert_equal "$(head -n 1 <&5)" ONE
    echo o >>"$SOURCE/live.log"
    assert_equal "$(head -n 1 <&5)" TWO
    gzip "$SOURCE/live.log"
    run ! cat <&5
    exec 5<&-
    assert_regex "$(cat "$MNT/shouted.rdd/error")" 'live.log.gz is compressed, so with --master'
}

@test "an exception is shown with its line and record, and prints reach the log" {
    printf '1\nx\n' >"$SOURCE/numbers.txt"
    script faulty 'def parse(line):
    print("parsing", line)
    return int(line), 1
sc.textFile("numbers.txt").map(parse).groupByKey()'
    assert_fails faulty "ValueError: invalid literal for int() with base 10: 'x'"
    assert_output --partial 'faulty.py:3'
    assert_output --partial 'numbers.txt, line 2'
    assert_equal "$(status_of faulty state)" failed
    grep -q 'parsing x' "$MNT/faulty.rdd/log"
}

@test "cat fills the cluster whatever --workers says, and Ctrl-C cancels its jobs" {
    local mark

    gated_script endless 'sc.range(8, numSlices=8)'
    env --default-signal=INT cat "$MNT/endless" 3>&- &
    patiently holds_both_cores endless

    kill -INT $!
    patiently is_idle
    for mark in marks/endless-*; do
        patiently has_ended "$(<"$mark")"
    done
    assert_stat tasks_running 0
}

@test "DataFrame calls go to Spark, and a local file that they read is watched" {
    printf 'name,n\na,1\nb,2\na,3\n' >"$SOURCE/table.csv"
    script frames <<'END'
from pyspark.sql import SparkSession, functions as F
spark = SparkSession.builder.getOrCreate()
table = spark.read.option("header", True).csv("table.csv")
totals = table.where(table.n > 0).groupBy("name").agg(F.sum(F.col("n").cast("int")).alias("total"))
totals.orderBy("name").rdd.map(lambda row: (row.name, row["total"] * 10))
END
    assert_gives frames $'a\t40\nb\t20'
    echo b,5 >>"$SOURCE/table.csv"
    assert_gives frames $'a\t40\nb\t70'

    script mistaken 'from pyspark.sql import SparkSession
SparkSession.builder.getOrCreate().range(3).select("nothing").rdd'
    run -1 cat "$MNT/mistaken"
    grep -q 'UNRESOLVED_COLUMN.*nothing' "$MNT/mistaken.rdd/error"
}

@test "a URL is read by Spark, and again after a second" {
    printf '{"n": 1}\n\n{"n": 2}\n' >remote/a.jsonl
    printf 'n,m\n3,\n' >remote/b.csv
    script far 'sc.jsonFile("viewfs://test/data/a.jsonl") + sc.csvFile("viewfs://test/data/b.csv")'
    assert_gives far $'{"n": 1}\n{"n": 2}\n{"n": "3", "m": ""}'

    echo '{"n": 4}' >remote/a.jsonl
    sleep 1.1
    assert_gives far $'{"n": 4}\n{"n": "3", "m": ""}'
}

@test "a DataFrame as the result, other formats and SQL work on the cluster" {
    script pairs.csv 'sc.parallelize([("a", 1), ("b", 2)], 3).toDF(["k", "n"])'
    assert_gives pairs.csv $'k,n\na,1\nb,2'
    assert_equal "$(tr -d '\n' <"$MNT/pairs.csv.rdd/data.json")" '[{"k": "a", "n": 1},{"k": "b", "n": 2}]'
    assert_equal "$(cat "$MNT"/pairs.csv.rdd/parts.parquet/* | grep -ao PAR1 | sort -u)" PAR1

    echo 'select sum(n) as total from pairs.csv' >"$MNT/ctl/total.rdd.sql"
    assert_gives total '{"total": 3}'
}

@test "rejects, archives, compression and Parquet, local or by URL, work on the cluster" {
    printf 'n\n1\n2,3\n4\n' >bad.csv
    tar -czf "$SOURCE/bad.tgz" bad.csv
    script kept.parquet 'sc.csvFile("bad.tgz", on_bad_lines="skip").repartition(2)'
    cat "$MNT/kept.parquet" >remote/kept.parquet || fail "$(<"$MNT/kept.parquet.rdd/error")"
    assert_equal "$(status_of kept.parquet rejects)" 1
    assert_equal "$(cut -f 1,2,4 "$MNT/kept.parquet.rdd/rejects")" $'bad.tgz/bad.csv\t3\t2,3'

    cp remote/kept.parquet "$SOURCE"
    script both.csv.gz 'sc.parquetFile("kept.parquet") + sc.parquetFile("viewfs://test/data/kept.parquet")'
    assert_equal "$(zcat "$MNT/both.csv.gz" | sort | xargs)" "1 1 4 4 n"
}

@test "a read survives the death of a worker that holds part of its shuffle" {
    local pairs='sc.range(9000, numSlices=4).map(lambda n: (n % 500, n)).reduceByKey(max, 4)'
    local reader ended

    echo "$pairs" >pairs.py
    gated_script survivor "$pairs"
    timeout "$PATIENCE" cat "$MNT/survivor" >survivor.out 3>&- &
    reader=$!
    patiently holds_both_cores survivor

    mapfile -t ended < <(cat worker1.pid && descendants "$(<worker1.pid)")
    kill -KILL "${ended[@]}"
    touch marks/survivor-open
    wait "$reader" || fail "$(<"$MNT/survivor.rdd/error")"
    submit pairs.py | cmp - survivor.out
    patiently events_are ExecutorRemoved 1
}

@test "the read after the driver's death starts another application" {
    local first driver
    first=$(<"$MNT/who") driver=$(driver_pid)

    kill -KILL "$driver"
    eventually test ! -e "/proc/$driver"
    assert_gives squares.rdd/parts/part-00004 $'64\n81'
    assert_not_equal "$(<"$MNT/who")" "$first"
    assert_equal "$(events ApplicationStart)" 2
}

@test "unmounting stops the application and leaves nothing behind" {
    local pid started

    mapfile -t started < <(descendants "$DAEMON_PID")
    fusermount3 -u "$MNT"
    patiently has_ended "$DAEMON_PID"
    for pid in "${started[@]}"; do
        eventually has_ended "$pid"
    done
    assert_equal "$(events ApplicationEnd)" 1
    assert_equal "$(cat daemon.log && find temporary -name 'rddfs*')" ''
}

@test "rddfs-submit runs on the cluster, sends modules that executors lack, and names inputs" {
    echo a >"$SOURCE/seen.txt"
    echo b >"$SOURCE/unseen.txt"
    mkdir -p modules/package
    echo 'def double(n): return 2 * n' >modules/package/helper.py
    cat >"$SOURCE/program.py" <<'END'
import os, shutil
from package.helper import double
doubles = sc.range(4, numSlices=2).map(double)
doubles.saveAsTextFile("saved")
shutil.rmtree("../modules")
print(sc.textFile("saved").map(int).union(doubles).sum())

# The engine follows a renamed file, so only the executor is left looking for it.
first = sc.textFile("seen.txt", 1).map(lambda line: os.rename("unseen.txt", "moved.txt"))
first.union(sc.textFile("unseen.txt", 1)).coalesce(1).collect()
END
    cd "$SOURCE"
    RDDFS_TEST_SECONDS=$PATIENCE run submit "${ON_CLUSTER[@]}" --py-files ../modules program.py
    assert_failure
    assert_line --index 0 24
    assert_output --partial "executors cannot see $SOURCE/unseen.txt"
}

@test "a master that does not answer is given up on" {
    echo 'sc.range(3).count()' >count.py
    coproc "$SPARK_PYTHON" -c 'import socket, sys
silent = socket.create_server(("127.0.0.1", 0))
print(silent.getsockname()[1], flush=True)
sys.stdin.read()' 3>&-
    read -r port <&"${COPROC[0]}"

    run -1 submit "${ON_CLUSTER[@]}" --master "spark://127.0.0.1:$port" \
        --conf spark.rddfs.timeout=3 count.py
    kill "$COPROC_PID"
    assert_output --partial "master spark://127.0.0.1:$port did not answer within 3 s"
}

@test "a cluster that has no room is given up on" {
    echo 'sc.range(3).count()' >count.py

    # The same limit covers the driver's start, which can use it up on a busy machine.
    for seconds in 15 50; do
        RDDFS_TEST_SECONDS=$PATIENCE run -1 submit "${ON_CLUSTER[@]}" \
            --conf spark.executor.memory=64g --conf "spark.rddfs.timeout=$seconds" count.py
        [[ $output == *'did not answer'* ]] || break
    done
    assert_output --partial "no executor within $seconds s"
}

@test "the lack of Java is explained" {
    echo 'sc.range(3).count()' >count.py
    JAVA_HOME=$WORK/nowhere run -1 submit "${ON_CLUSTER[@]}" count.py
    assert_output --partial "needs Java, and there is none in JAVA_HOME=$WORK/nowhere"
}

@test "the lack of PySpark is explained" {
    echo 'sc.range(3).count()' >count.py
    "$SPARK_PYTHON" -m venv --without-pip bare
    run -1 submit "${ON_CLUSTER[@]}" --python bare/bin/python count.py
    assert_output --partial 'needs PySpark'
}
