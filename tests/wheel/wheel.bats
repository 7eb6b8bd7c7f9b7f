#!/usr/bin/env bats
# The wheel and `pip install`, in virtual environments outside the checkout. make test-wheel runs it.

load ../helpers

setup_file() {
    export VENV="$BATS_FILE_TMPDIR/a venv"
    "${PYTHON:-/usr/bin/python3}" -m venv "$VENV"
    "$VENV/bin/pip" install -q --no-index "$BUILD"/rddfs-*.whl
}

setup() {
    make_folders
    PATH=$VENV/bin:${PATH//"$BUILD/bin:"/}
    printf 'Error one\nInfo two\n' >"$SOURCE/log"
    echo 'sc.textFile("log").filter(lambda line: line.startswith("Error"))' >"$CTL/errors.py"
}

# A repository of the checkout's files as they are, and its build.
copy_checkout() {
    mkdir checkout
    (cd "$ROOT" && cp -a CHANGELOG.md LICENSE Makefile README.md .gitignore docs engine examples fs \
        man pyproject.toml python tools "$WORK/checkout")
    git -C checkout init -q
    git -C checkout add .
    git -C checkout -c user.name=test -c user.email=test@localhost commit -qm test
}

@test "the main job runs in a mount from the wheel, on the environment's Python" {
    mount_rddfs
    assert_equal "$(cat "$MNT/errors")" 'Error one'
    script home 'import pyspark, sys; [sys.prefix, pyspark.__file__]'
    assert_equal "$(cat "$MNT/home")" "$VENV"$'\n'"$VENV/lib/rddfs/pyspark/__init__.py"
}

@test "the library, the shell and rddfs-cat share their results" {
    run -0 python3 -c 'import rddfs
with rddfs.context("source", ctl="ctl") as sc:
    print(sc.rdd("errors").map(lambda line: (line, 1)).reduceByKey(max).keys().collect())'
    assert_output "['Error one']"
    run -0 rddfs-shell -C source --ctl ctl <<'END'
sc.rdd("errors").map(lambda line: (line, 1)).reduceByKey(max).count(), sc.stats()["input_bytes_read"]
END
    assert_output '(1, 0)'
    assert_equal "$(rddfs-cat -C source --ctl ctl errors)" 'Error one'
}

@test "it puts no pyspark on the path" {
    run -1 python -c 'import rddfs; import pyspark'
    assert_output --partial "No module named 'pyspark'"
}

@test "a type checker knows sc and its RDDs" {
    cat >script.py <<'END'
import rddfs
from rddfs import sc

reveal_type(sc.parallelize([1]).map(str).collect())
with rddfs.context("logs", workers="two") as other:
    reveal_type(other.rdd("requests").count())
END
    run -1 "${PYTHON:-/usr/bin/python3}" -m mypy --python-executable "$VENV/bin/python" script.py
    assert_line --regexp '^script.py:4: .*list\[builtins.str\]'
    assert_line --regexp '^script.py:5: error: Argument "workers"'
    assert_line --regexp '^script.py:6: .*builtins.int'
    assert_line --partial 'Found 1 error'
}

@test "pip builds it from a git URL without isolation, and can remove it again" {
    copy_checkout
    "${PYTHON:-/usr/bin/python3}" -m venv --system-site-packages venv
    CFLAGS=-O0 venv/bin/pip install -q --no-index --no-build-isolation "git+file://$WORK/checkout"
    rm -rf checkout
    assert_equal "$(venv/bin/rddfs-cat -C source --ctl ctl errors)" 'Error one'

    venv/bin/pip uninstall -qy rddfs
    assert_equal "$(find venv -path '*rddfs*' -type f)" ''
}

@test "pip install . names the system packages that it lacks" {
    copy_checkout
    mkdir stubs
    cat >stubs/dpkg-query <<'END'
#!/bin/bash
[[ ${*: -1} == libisal-dev ]] || echo installed
END
    chmod +x stubs/dpkg-query
    PATH=$WORK/stubs:$PATH PKG_CONFIG_LIBDIR=/nonexistent run -1 pip wheel --no-index ./checkout
    assert_line --regexp 'apt-get install libisal-dev$'
}
