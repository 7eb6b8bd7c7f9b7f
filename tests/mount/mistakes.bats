#!/usr/bin/env bats
# The mistakes that people usually make, and whether they are told what to do next.

load ../helpers

# advises TEXT SCRIPT: the script fails, and its error has the text.
advises() {
    script result "$2"
    run ! cat "$MNT/result"
    run cat "$MNT/result.rdd/error"
    assert_output --partial "$1"
}

@test "a misspelt method, a forgotten import and a missing package each get advice" {
    mount_rddfs
    advises 'Did you mean textFile?' 'sc.textfile("x")'
    advises 'Did you mean split?' 'sc.parallelize(["a"]).map(lambda line: line.spilt())'
    advises 'import re' 'sc.parallelize(["a"]).map(lambda line: re.findall("a", line))'
    advises 'SparkSession.builder' 'spark.read.text("x").rdd'
    advises '--python' 'import absent'
    advises 'no arguments' 'import sys; sc.textFile(sys.argv[1])'
}

@test "an input's dataset shows no script of ours" {
    echo word >"$SOURCE/words"
    mount_rddfs
    run ! cat "$MNT/in/words.rdd/sum"
    run cat "$MNT"/in/words.rdd/{error,explain,lineage.dot}
    assert_output --partial 'in words, line 1: word'
    refute_output --partial argv
}

@test "rddfs-submit names a failure without our classes" {
    echo 'sc.textFile("absent").count()' >program.py
    run -1 submit program.py
    assert_line --regexp '^no such file or folder: absent'
}

@test "status says failed at once, while the reader still has the file open" {
    mount_rddfs
    script result 'sc.range(4, numSlices=4).map(lambda n: 1 // n)'
    exec {handle}<"$MNT/result"
    run ! head -1 <&"$handle"
    assert_equal "$(status_of result state)" failed
    exec {handle}<&-
}
