#!/usr/bin/env bats
# The examples and the demo, as a user would run them.

load ../helpers

mount_examples() {
    cp -R "$ROOT"/examples/data/* "$SOURCE"
    mount_rddfs
    cp "$ROOT"/examples/scripts/*.{py,sh} "$MNT/ctl/"
}

@test "every example gives its expected result" {
    local script name

    mount_examples
    for script in "$ROOT"/examples/scripts/*.{py,sh}; do
        name=$(basename "${script%.rdd.sh}" .py)
        diff -u "$ROOT/examples/expected/$name" "$MNT/$name" || fail "$(<"$MNT/$name.rdd/error")"
    done
    diff -u "$ROOT/examples/expected/hdfs_errors" "$MNT/search.rdd/args/HDFS"
}

@test "an example that needs no other runs without a mount" {
    cd "$ROOT/examples/data"
    submit ../scripts/wordcount.py >"$WORK/wordcount"
    diff -u ../expected/wordcount "$WORK/wordcount"
}

@test "the example makefile rebuilds its report when a log grows, and only then" {
    local report=(make -f "$ROOT/examples/report.mk" "MNT=$MNT")

    mount_examples
    sleep 0.05 # make compares times
    "${report[@]}"
    diff -u "$ROOT/examples/expected/report.txt" report.txt
    "${report[@]}" --question

    sleep 0.05
    echo 'Error at the end' >>"$SOURCE/app.log"
    run -1 "${report[@]}" --question
    "${report[@]}"
    assert_equal "$(head -1 report.txt)" "$(grep -c ^Error "$SOURCE/app.log") errors"
}

@test "the demo runs to its end and leaves nothing behind" {
    require_fuse
    mkdir temporary
    TMPDIR=$WORK/temporary run -0 timeout "$RDDFS_TEST_SECONDS" "$ROOT/tools/demo.sh"
    assert_line 'partitions_computed: 0'
    assert_line '4-reduceByKey'
    assert_line 'Billing,1'
    assert_equal "$(ls -A temporary)" ''
}
