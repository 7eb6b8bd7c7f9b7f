#!/usr/bin/env bats
# Where a script's modules come from: --py-files, and the interpreter that --python names.

load ../helpers

# A module, a folder and a zip, beside a module that nobody names.
make_modules() {
    mkdir -p modules/folder/package
    echo 'VALUE = 1' >modules/single.py
    echo 'VALUE = 2' >modules/folder/package/__init__.py
    echo 'VALUE = 3' >zipped.py
    echo 'VALUE = 4' >modules/unnamed.py
    /usr/bin/python3 -m zipfile -c modules/all.zip zipped.py
    rm zipped.py
    PY_FILES=modules/single.py,modules/folder,modules/all.zip
    PROGRAM='import single, package, zipped
sc.range(1).map(lambda _: eval("m.VALUE", {"m": single}) + 10 * package.VALUE + 100 * zipped.VALUE)'
}

@test "--py-files takes a module, a folder and a zip, and nothing beside them" {
    make_modules
    echo "$PROGRAM" >program.py
    run -0 submit --py-files "$PY_FILES" program.py
    assert_output 321

    echo 'import unnamed' >program.py
    run -1 submit --py-files "$PY_FILES" program.py
    assert_output --partial "No module named 'unnamed'"
}

@test "runpy runs a file that is not on the import path" {
    echo 'VALUE = 6' >other.py
    echo 'import runpy; runpy.run_path("other.py")["VALUE"]' >program.py
    run -0 submit program.py
    assert_output 6
}

@test "a dataset follows a module from --py-files" {
    make_modules
    mount_rddfs --py-files "$PY_FILES"
    script result "$PROGRAM"
    assert_equal "$(<"$MNT/result")" 321
    echo 'VALUE = 5' >modules/single.py
    assert_equal "$(<"$MNT/result")" 325
}

@test "a venv brings its packages, by --python or PYSPARK_PYTHON" {
    /usr/bin/python3 -m venv --without-pip venv
    echo 'VALUE = 7' >"$(echo venv/lib/*/site-packages)/installed.py"
    echo 'sc.range(1).map(lambda _: __import__("installed").VALUE)' >program.py

    run -0 submit --python venv/bin/python program.py
    assert_output 7
    PYSPARK_PYTHON=venv/bin/python run -0 submit program.py
    assert_output 7
    run -1 submit program.py
    assert_output --partial --python
}
