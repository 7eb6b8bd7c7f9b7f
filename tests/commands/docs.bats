#!/usr/bin/env bats
# The README and the pages under docs/ say what happens, and the code is laid out as they say.

load ../helpers

transcript() {
    awk -v kind="${2:-console}" '/^```/ { inside = $0 ~ "^```(" kind ")$"; next } inside' "$ROOT/$1"
}

# follow PAGE [KINDS]: types the page's `console` blocks, or those of other kinds, into one shell,
# beside a copy of examples/.
follow() {
    require_fuse
    rmdir "$MNT"
    cp -R "$ROOT/examples" .
    transcript "$@" | sed -nE 's/^[$>]( |$)//p' >commands
    transcript "$@" | grep -vE '^[$>]( |$)' >shown
    LC_ALL=C.UTF-8 timeout "$RDDFS_TEST_SECONDS" bash commands </dev/null &>printed 3>&-
    diff -u shown printed
}

copy_sources() {
    cp -R "$ROOT"/{docs,engine,fs,python,tools} .
}

check_layers() {
    "${PYTHON:-python3}" -B "$ROOT/tools/check_layers.py" "$WORK"
}

@test "the README's transcript prints what it shows" {
    follow README.md
}

@test "the tutorial prints what it shows" {
    follow docs/tutorial.md
}

@test "the tutorial with its SQL and its chart prints what it shows" {
    export PYSPARK_PYTHON=${BENCH_PYTHON:-${PYTHON:-/usr/bin/python3}}
    "$PYSPARK_PYTHON" -c 'import duckdb, matplotlib, pyarrow' 2>/dev/null ||
        skip "BENCH_PYTHON must have DuckDB, matplotlib and pyarrow; make test-spark runs this"
    follow docs/tutorial.md 'console|shell-session'
    head -c 4 hours.png | grep -qa PNG
}

@test "links lead to files" {
    local page link links=0

    for page in "$ROOT"/README.md "$ROOT"/docs/*.md; do
        while read -r link; do
            assert [ -e "$(dirname "$page")/$link" ]
            links=$((links + 1))
        done < <(grep -oP '\]\(\K(?!https?:)[\w./-]+(?=[#)])' "$page")
    done
    assert [ "$links" -gt 10 ]
}

@test "the source files that the docs name exist" {
    local name names

    (cd "$ROOT" && find engine fs python tests tools -type f -printf '/%p\n') >files
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    names=$(grep -ohP '`\K([\w/]+\.[ch]|(?!ctl/)\w+/[\w/]+\.py)(?=`)' "$ROOT"/docs/*.md | sort -u)
    assert [ -n "$names" ]
    for name in $names; do
        [[ $name == @(Python|fuse_lowlevel).h ]] || grep -q "/$name\$" files || fail "no $name"
    done
}

@test "the check of layers goes by the table in the architecture page" {
    copy_sources
    check_layers

    echo '#include "sched/task.h"' >>engine/cache/cache.c
    echo '#include <Python.h>' >>engine/exec/worker.c
    mkdir engine/extra
    touch engine/extra/extra.c
    run -1 check_layers
    assert_line --regexp '^engine/cache/cache.c: .* include sched/task.h$'
    assert_line --regexp '^engine/exec/worker.c: .* include Python.h$'
    assert_line --partial 'engine/extra/ has no row'

    # shellcheck disable=SC2016 # the backquotes are Markdown's
    sed -i '\,^| `engine/cache/`,s,|$,`sched/` |,' docs/architecture.md
    run -1 check_layers
    refute_output --partial cache.c
}

@test "the check of layers finds headers of one name, and files that call each other" {
    copy_sources
    touch fs/task.h
    echo 'void log_stop(void) { scheduler_stop(NULL); }' >>engine/sched/log.c
    echo 'void target_reopen(void) { view_close(NULL); }' >>engine/dataset/target.c
    echo 'void scheduler_halt(void) { log_stop(); }' >>engine/sched/scheduler.c
    run -1 check_layers
    assert_line 'engine/sched/task.h and fs/task.h: headers share a name'
    assert_line --regexp '^engine/sched/: a cycle: .*log.c calls scheduler_stop'
    assert_line --regexp '^engine/dataset/: a cycle: .*target.c calls view_close'
}

@test "the check of layers holds the Python packages to their order" {
    copy_sources
    printf 'def late():\n    from pyspark import RDD\n' >>python/rddfs/worker/keys.py
    echo 'from rddfs import compiler' >>python/rddfs/capture/classes.py
    mkdir python/rddfs/extra
    touch python/rddfs/extra/__init__.py
    run -1 check_layers
    assert_line --regexp '^python/rddfs/worker/keys.py: .* import pyspark$'
    assert_line --regexp '^python/rddfs/capture/classes.py: .* import rddfs.compiler$'
    assert_line --partial 'rddfs.extra has no row'
}
