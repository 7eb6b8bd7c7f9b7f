#!/usr/bin/env bats
# Awkward inputs, the readers' options, rejects, and compressed output.

load ../helpers

# input NAME BYTES: as printf's %b reads them.
input() {
    printf %b "$2" >"$SOURCE/$1"
}

# gives NAME SCRIPT BYTES
gives() {
    script "$1" "$2"
    printf %b "$3" >expected
    run diff -a expected "$MNT/$1"
    assert_success || fail "$(<"$MNT/$1.rdd/error")"
}

# fails_with SCRIPT WORDS...
fails_with() {
    script failing "$1"
    run -1 cat "$MNT/failing"
    run -0 cat "$MNT/failing.rdd/error"
    for words in "${@:2}"; do
        assert_output --partial "$words"
    done
}

# logs NAME WORDS
logs() {
    run -0 cat "$MNT/$1.rdd/log"
    assert_output --partial "$2"
}

@test "a table that could be misread fails, and names the option that reads it" {
    input wide 'id,item\n1,pen\nx,ink,blue\n3,pad,red\n4,cap,red\n'
    input tabs 'id\tt\n1\t"open\n2\tx\n3\t12"\n'
    input escaped 'id,note\n1,"say \\"hi\\""\n'
    input noted 'day,mm\n1,4\n# swapped\n2,7\n'
    mount_rddfs

    fails_with 'sc.csvFile("wide")' "too many fields" "wide, line 3" 'on_bad_lines="skip"'
    fails_with 'sc.csvFile("tabs")' 'quote=""' "tabs, line 2"
    gives tabs.csv 'sc.csvFile("tabs", quote="")' 'id,t\n1,"""open"\n2,x\n3,"12"""\n'
    fails_with 'sc.csvFile("escaped")' 'escape="\\"'
    gives escaped 'sc.csvFile("escaped", escape="\\").map(lambda row: row["note"])' 'say "hi"\n'
    fails_with 'sc.csvFile("noted")' 'comment="#"' "noted, line 3"
    gives noted.csv 'sc.csvFile("noted", comment="#")' 'day,mm\n1,4\n2,7\n'
}

@test "titles, second headers and directives are passed over, and the log tells of what was" {
    input titled 'Stock\nMarch, all shops\n\nk,n\npen,1\n'
    input joined 'k,n\npen,1\nk,n\nink,2\n'
    input w3c '#Version: 1.0\n#Fields: day code\n01\t200\n02\t404\n'
    mount_rddfs

    gives titled.csv 'sc.csvFile("titled")' 'k,n\npen,1\n'
    logs titled.csv "lines 1 to 3 were skipped as titles; give skip=3"
    gives joined.csv 'sc.csvFile("joined")' 'k,n\npen,1\nink,2\n'
    logs joined.csv "joined, line 3: k,n"
    gives w3c.csv 'sc.csvFile("w3c")' 'day,code\n01,200\n02,404\n'
    gives named.csv 'sc.csvFile("titled", skip=4, names=["a", "b"])' 'a,b\npen,1\n'
    assert_equal "$(status_of named.csv warnings) $(status_of w3c.csv warnings)" "0 0"
}

@test "what tar, zip and gzip pack is read, and what is not text is named" {
    mkdir -p logs/__MACOSX book/xl
    echo one >logs/a.log
    echo two | gzip >logs/b.log.gz
    echo litter | tee logs/.DS_Store logs/__MACOSX/a.log book/xl/workbook.xml >/dev/null
    tar --sort=name -czf "$SOURCE/a.tar.gz" logs
    python3 -m zipfile -c "$SOURCE/a.zip" logs
    (cd book && python3 -m zipfile -c "$SOURCE/book.xlsx" xl)
    echo three | gzip | gzip >"$SOURCE/a.gz.gz"
    { head -c 4096 /dev/zero && echo text; } >"$SOURCE/holed"
    echo text | iconv -t UTF-16LE >"$SOURCE/wide"
    input crashed 'one\n\0\0two\n'
    mount_rddfs

    gives all 'sc.textFile("a.*")' 'three\none\ntwo\none\ntwo\n'
    fails_with 'sc.csvFile("book.xlsx")' "Excel workbook" "save it as CSV"
    fails_with 'sc.textFile("holed")' NULs
    fails_with 'sc.textFile("wide")' encoding=
    gives crashed 'sc.textFile("crashed").count()' '2\n'
    logs crashed "holds NULs"
}

@test "records may end with anything, span lines, and come with their paths" {
    input parted 'a\nb||c'
    input array.json '[\n {"n": 1},\n {"n": 2}\n]\n'
    input one.csv 'n\n3\n'
    input one.jsonl '{"n": 4}\n'
    mount_rddfs

    gives option.jsonl 'sc.textFile("parted", lineSep="||")' '"a\\nb"\n"c"\n'
    gives setting.jsonl 'from pyspark import SparkConf, SparkContext
conf = SparkConf().set("spark.hadoop.textinputformat.record.delimiter", "||")
SparkContext(conf=conf).textFile("parted")' '"a\\nb"\n"c"\n'
    fails_with 'sc.jsonFile("array.json")' multiLine=True

    local before
    before=$(stat_of records_python)
    gives paths 'sc.union([sc.jsonFile("array.json", multiLine=True, with_path=True),
    sc.csvFile("one.csv", with_path=True), sc.jsonFile("one.jsonl", with_path=True)]
    ).mapValues(lambda row: row["n"]) + sc.textFile("one.csv", with_path=True)' \
        "$(printf "$SOURCE/%s\\\\t%s\\\\n" array.json 1 array.json 2 one.csv 3 one.jsonl 4 one.csv n one.csv 3)"
    [[ " ${TEST_OPTIONS[*]} " == *" --no-native "* ]] || assert_stat records_python "$before"
}

@test "paths follow a file that is renamed, though its bytes are cached" {
    input old.log 'text\n'
    mount_rddfs
    gives paths 'sc.textFile("*.log", with_path=True).keys()' "$SOURCE/old.log\n"
    mv "$SOURCE"/{old,new}.log
    assert_equal "$(<"$MNT/paths")" "$SOURCE/new.log"
}

@test "skipped lines are counted, and listed with their files, lines, reasons and text" {
    { echo a,b && seq -f '%g,x' 3000 && echo 1,2,3 && echo '4,"open' && printf '\xff,5\n6,y\n'; } >"$SOURCE/t.csv"
    input 1.jsonl '1\n\n{oops\n2\n'
    printf '3\r\n[4,\r\n' | gzip >"$SOURCE/2.jsonl.gz"
    mount_rddfs
    script rows 'sc.csvFile("t.csv", on_bad_lines="skip")'
    script none 'sc.textFile("t.csv")'

    gives total 'sc.rdd("rows").count() + sc.jsonFile("*.jsonl*", on_bad_lines="skip").sum()' '3007\n'
    assert_equal "$(status_of total rejects)" 5
    run -0 cut -f 1,2,4 "$MNT/total.rdd/rejects"
    assert_output "$(printf '%s\t%s\t%s\n' t.csv 3002 1,2,3 t.csv 3003 '4,"open' t.csv 3004 '\\xff,5' \
        1.jsonl 3 '{oops' 2.jsonl.gz 2 '[4,')"
    run -0 cut -f 3 "$MNT/total.rdd/rejects"
    assert_output --regexp 'too many fields.*not closed.*not valid utf-8.*invalid JSON'
    assert_equal "$(<"$MNT/none.rdd/rejects")" ""

    remount_rddfs
    assert_equal "$(<"$MNT/total") $(status_of total rejects)" "3007 5"
    sed -i 2d "$SOURCE/t.csv"
    assert_equal "$(cut -f 2 "$MNT/rows.rdd/rejects" | xargs) $(status_of rows rejects)" "3001 3002 3003 3"
}

@test "spark.files.ignoreCorruptFiles skips the whole of a damaged file, into rejects" {
    seq 100000 | gzip | head -c 100000 >"$SOURCE/1.gz"
    echo good | gzip >"$SOURCE/2.gz"
    echo plain >"$SOURCE/3.xz"
    mount_rddfs --conf spark.files.ignoreCorruptFiles=true

    gives all 'sc.textFile("*")' 'good\n'
    assert_equal "$(status_of all rejects)" 2
    run -0 cat "$MNT/all.rdd/rejects"
    assert_line --index 0 $'1.gz\t\tthe gzip data is truncated\t'
    assert_line --index 1 --regexp '^3.xz.*damaged'
}

@test ".gz or .zst after any ending compresses the file, even an empty one" {
    mount_rddfs
    for name in rows{,.csv,.jsonl}{,.gz,.zst}; do
        script "$name" 'sc.range(40000, numSlices=3).map(lambda n: {"n": n, "text": "x" * 20})'
    done
    for name in rows{,.csv,.jsonl}; do
        zcat "$MNT/$name.gz" | cmp - "$MNT/$name"
        zstdcat "$MNT/$name.zst" | cmp - "$MNT/$name"
    done
    assert [ "$(stat -c %s "$MNT/rows.csv.gz")" -lt $(($(stat -c %s "$MNT/rows.csv") / 4)) ]

    script none.csv.gz 'sc.range(3).filter(lambda n: False)'
    script none.zst 'sc.emptyRDD()'
    script printed.csv.gz 'print("a,b")'
    run -0 zcat "$MNT/none.csv.gz" "$MNT/printed.csv.gz"
    assert_output a,b
    run -0 zstdcat "$MNT/none.zst"
    assert_output ""
    assert [ -s "$MNT/none.zst" ]
}

@test "without pyarrow, Parquet and tables fail with the command that installs it" {
    local python=${PYTHON:-/usr/bin/python3}

    ! "$python" -c 'import pyarrow' 2>/dev/null || skip "$python has pyarrow"
    mount_rddfs
    fails_with 'sc.parquetFile("t.parquet")' "-m pip install pyarrow"
    fails_with 'type("Table", (), {"__arrow_c_stream__": None})()' "-m pip install pyarrow"
    script t.parquet '[{"a": 1}]'
    run -1 cat "$MNT/t.parquet"
    grep -q "pip install pyarrow" "$MNT/t.parquet.rdd/error"
}

# submits PROGRAM OUTPUT
submits() {
    printf '%s\n' 'from pyspark import SparkContext' 'from pyspark.sql import SparkSession' "$1" >program.py
    run -0 submit program.py
    assert_output "$2"
}

@test "a program that makes its own context, and prints, prints only that" {
    submits $'sc = SparkContext("local")\nprint(1)\nsc.range(5).count()' 1
    submits $'sc = SparkSession.builder.getOrCreate().sparkContext\nsc.range(1).foreach(print)\n7' 0
    submits $'import pprint\nSparkContext.getOrCreate()\npprint.pprint(2)\n7' 2
    submits $'SparkContext()\n"""old code"""' ""
    submits 'SparkContext().range(5).count()' 5
    submits $'print(1)\nsc.range(5).count()' $'1\n5'
}

@test "a schema can be built without a cluster, and column expressions say what they need" {
    submits 'from pyspark.sql.types import *
schema = StructType([StructField("a", ArrayType(LongType()), False)]).add("b", "string")
print(schema.simpleString(), schema["b"], schema.fieldNames(), Row(a=1))' \
        "struct<a:array<bigint>,b:string> StructField('b', StringType(), True) ['a', 'b'] Row(a=1)"
    echo 'SparkSession.builder.getOrCreate().createDataFrame([], schema).where("b")' >>program.py
    run -1 submit program.py
    assert_output --regexp "DataFrame.where needs Apache Spark. --master 'local-cluster.*\\.rdd, .*NAME.rdd.sql"
}
