#!/usr/bin/env bats
# rddfs-shell, and rddfs.context() wherever Python is typed: a prompt, -c and a notebook's kernel.

load ../helpers

setup() {
    make_folders
    export HOME=$WORK
    : "${PYTHON:=/usr/bin/python3}"
    printf '%s\n' 'a 200' 'b 503' 'a 500' >"$SOURCE/log"
    echo 'sc.textFile("log").map(str.split)' >"$CTL/requests.py"
    START='import rddfs; sc = rddfs.context("source", ctl="ctl")'
    QUESTION='def status(fields):
    return int(fields[1])

total = sc.rdd("requests").map(status).filter(lambda code: code >= 500).sum()
print("total", total, "in CPython", sc.stats()["records_python"])'
}

python() {
    PYTHONPATH=$BUILD/lib/rddfs timeout "$RDDFS_TEST_SECONDS" "$PYTHON" "$@"
}

# type_into COMMAND: gives it standard input through a terminal, and then the end of that.
type_into() {
    TERM=dumb timeout "$RDDFS_TEST_SECONDS" "$PYTHON" -c '
import os, pty, sys
lines = sys.stdin.buffer.readlines() + [b"exit()\n"]
child, terminal = pty.fork()
if not child:
    os.execvp(sys.argv[1], sys.argv[1:])
shown = b""
try:
    while True:
        shown += os.read(terminal, 4096)
        if lines and shown.endswith((b">>> ", b"... ", b"]: ", b"...: ")):
            os.write(terminal, lines.pop(0))
            shown += b"|"
except OSError:
    sys.stdout.buffer.write(shown)' "$@"
}

@test "rddfs-shell has sc ready, and runs what is typed natively" {
    run -0 rddfs-shell -C source --ctl ctl <<<"$QUESTION"
    assert_output 'total 1003 in CPython 0'
    run -2 rddfs-shell source
    assert_output --partial 'give it to -C'
}

@test "on a terminal rddfs-shell is IPython" {
    "$PYTHON" -c 'import IPython' || skip "needs IPython"
    IPY_TEST_SIMPLE_PROMPT=1 run -0 type_into rddfs-shell -C source --ctl ctl <<<"$QUESTION"
    assert_output --regexp 'In \[1\].*total 1003 in CPython 0'
}

@test "functions typed at Python's own prompt, or given to -c, run natively" {
    PYTHONPATH=$BUILD/lib/rddfs run -0 type_into "$PYTHON" <<<"$START"$'\n'"$QUESTION"
    assert_output --partial 'total 1003 in CPython 0'
    assert_equal "$(python -c "$START"$'\n'"$QUESTION" argument)" 'total 1003 in CPython 0'
}

@test "functions whose source is lost give the same answer, and a warning" {
    run -0 python - < <(echo "$START"$'\n'"$QUESTION")
    assert_line --partial 'rddfs: warning: Python keeps no source'
    assert_line --regexp '^total 1003 in CPython [1-9]'
}

@test "a notebook's cells run natively, can be run again, and can be interrupted" {
    "$PYTHON" -c 'import ipykernel, jupyter_client' || skip "needs ipykernel"
    run -0 --separate-stderr python - "$START" "$QUESTION" <<'END'
import os, sys, time
from jupyter_client.manager import start_new_kernel

manager, client = start_new_kernel(startup_timeout=100)

def cell(text):
    reply = client.execute_interactive(text, output_hook=lambda message: print(
        message["content"].get("text", ""), end=""))
    assert reply["content"]["status"] == "ok", reply

try:
    cell(sys.argv[1])
    cell(sys.argv[2])
    cell("import re\ndef digits(line): return re.search(r'\\d+', line)[0]\n"
         "codes = sc.textFile('log').map(lambda line: digits(line))\nprint(codes.first())")
    cell("def digits(line): return line[-2:]")
    cell("print(codes.first(), sc.stats()['records_python'])")

    client.execute("import os, time\nsc.range(1).foreach(lambda _: (os.mkdir('begun'), time.sleep(999)))",
                   stop_on_error=False)
    while not os.path.exists("source/begun"):
        time.sleep(0.01)
    manager.interrupt_kernel()
    print(client.get_shell_msg()["content"]["ename"])
    cell("print(codes.count())")
finally:
    manager.shutdown_kernel(now=True)
END
    assert_output $'total 1003 in CPython 0\n200\n00 0\nKeyboardInterrupt\n3'
}

@test "a context on a mountpoint has the mount's scripts, and leaves results for it" {
    mount_rddfs --python "$PYTHON"
    script hosts 'sc.rdd("requests").map(lambda fields: (fields[0], 1)).reduceByKey(max).keys()'
    run -0 python -c 'import rddfs; print(*sorted(rddfs.context("mnt").rdd("hosts").collect()))'
    assert_output 'a b'
    assert_equal "$(sort "$MNT/hosts")" $'a\nb'
    assert_stat input_bytes_read 0
}

@test "sc can be imported from rddfs, and our pyspark starts an engine by itself" {
    printf 'from rddfs import sc\nsc.rdd("requests").count()' >"$CTL/count.py"
    assert_equal "$(rddfs-cat -C source --ctl ctl count)" 3
    cd source
    assert_equal "$(python -c 'from rddfs import sc; print(sc.textFile("log").count())')" 3
    run -0 python -c 'from pyspark import SparkConf, SparkContext
with SparkContext(conf=SparkConf().setAppName("mine")) as sc:
    print(sc.appName, sc.textFile("log").count())'
    assert_output 'mine 3'
}

@test "another pyspark stays as it is, whether it is imported before or after" {
    local first

    mkdir -p site/pyspark
    echo 'name = "theirs"' >site/pyspark/__init__.py
    for first in pass 'import pyspark'; do
        run -0 python -c "import sys; sys.path.insert(0, 'site'); $first; $START
seen, Row = sc.accumulator(0), rddfs.Row
print(sc.rdd('requests').map(lambda f: seen.add(1) or Row(host=f[0])).top(1), seen)
import pyspark; print(pyspark.name)"
        assert_output $'[Row(host=\'b\')] 3\ntheirs'
    done
}
