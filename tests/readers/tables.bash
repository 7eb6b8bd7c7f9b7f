# For tests that need a Python with pyarrow, DuckDB, Polars and pandas, which $BENCH_PYTHON names.
# `make test-spark` installs one and runs them.

setup() {
    TABLES_PYTHON=${BENCH_PYTHON:-${PYTHON:-/usr/bin/python3}}
    make_folders
    "$TABLES_PYTHON" -c 'import importlib.util, sys
sys.exit(not all(map(importlib.util.find_spec, ["pyarrow", "duckdb", "polars", "pandas"])))' ||
        skip "BENCH_PYTHON must have pyarrow, DuckDB, Polars and pandas; make test-spark runs this"
}

mount_with_pyarrow() {
    mount_rddfs --python "$TABLES_PYTHON"
}

# in_python: runs standard input in $SOURCE, with the mountpoint as `mnt`.
in_python() {
    (cd "$SOURCE" && timeout "$RDDFS_TEST_SECONDS" "$TABLES_PYTHON" -B -c "import sys, pyarrow as pa, pyarrow.parquet as pq
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
mnt = sys.argv[1]
$(cat)" "$MNT")
}

# refuses NAME SCRIPT WORDS...
refuses() {
    script "$1" "$2"
    run -1 cat "$MNT/$1"
    run -0 cat "$MNT/$1.rdd/error"
    for words in "${@:3}"; do
        assert_output --partial "$words"
    done
}
