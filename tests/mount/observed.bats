#!/usr/bin/env bats
# Whatever a script, its functions or their children read is a dependency. What they write is not.

load ../helpers

# follows EXPRESSION BEFORE CHANGE AFTER: in a script and in a function alike, its value is computed
# once, and changes when the command CHANGE has run in the source folder.
follows() {
    local imports='import ctypes, glob, os, pathlib, subprocess, threading
run = lambda command: subprocess.check_output(command, shell=True, text=True).strip()'

    script early "$imports"$'\n'"open('../runs', 'a').write('x')"$'\n'"print($1)"
    script late "$imports"$'\n'"sc.range(1, numSlices=1).map(lambda _: str($1))"
    assert_equal "$1: $(cat "$MNT/early" "$MNT/late" | xargs)" "$1: $2 $2"

    local before
    before="$(stat_of partitions_computed) $(<runs)"
    cat "$MNT/early" "$MNT/late" >/dev/null
    assert_equal "$1: $(stat_of partitions_computed) $(<runs)" "$1: $before"

    (cd "$SOURCE" && eval "$3")
    assert_equal "$1: $(cat "$MNT/early" "$MNT/late" | xargs)" "$1: $4 $4"
}

# A Python whose processes get EPERM from seccomp(), as in some containers.
make_confined_python() {
    cc -o confine "$ROOT/tests/mount/confine.c"
    printf '#!/bin/sh\nexec %s %s "$@"\n' "$WORK/confine" "${PYTHON:-/usr/bin/python3}" >python
    chmod +x python
}

@test "status calls, listings and links are dependencies" {
    mkdir -p "$SOURCE"/{d/a,one,two}
    echo 1 >"$SOURCE/one/n"
    echo 2 >"$SOURCE/two/n"
    ln -s one "$SOURCE/link"
    mount_rddfs
    follows 'os.path.exists("flag")' False 'touch flag' True
    follows 'os.path.getsize("flag")' 0 'echo >flag' 1
    follows 'os.stat("flag").st_mtime > 9' True 'touch -d @5 flag' False
    follows 'os.fstat(os.open("flag", os.O_RDONLY)).st_mtime' 5.0 'touch -d @6 flag' 6.0
    follows 'os.access("flag", os.X_OK)' False 'chmod +x flag' True
    follows 'pathlib.Path("flag").is_file()' True 'rm flag' False
    follows 'len(glob.glob("d/*/done"))' 0 'touch d/a/done' 1
    follows 'os.readlink("link")' one 'ln -sfn two link' two
    follows 'run("cd link && cat n")' 2 'ln -sfn one link' 1
}

@test "what programs, threads and C libraries read is a dependency" {
    echo 1 >"$SOURCE/a"
    printf '#!/bin/sh\necho old\n' >"$SOURCE/tool"
    chmod +x "$SOURCE/tool"
    mount_rddfs
    follows 'subprocess.check_output(["cat", "a"]).decode().strip()' 1 'echo 2 >a' 2
    follows 'run("./tool")' old 'sed -i s/old/new/ tool' new
    follows 'run("find . -name \"*.new\" | wc -l")' 0 'touch a.new' 1
    follows 'os.read(ctypes.CDLL(None).open(b"a", 0), 1).decode()' 2 'echo 3 >a' 3
    follows '[t := threading.Thread(target=lambda: os.environ.update(N=run("cat a"))), t.start(),
        t.join(), os.environ["N"]][-1]' 3 'echo 4 >a' 4
}

# shellcheck disable=SC2016 # awk expands $1
@test "a piped program's own files are dependencies, also under rddfs-submit" {
    echo '{ print $1 + 1 }' >"$SOURCE/p.awk"
    mount_rddfs
    script piped 'sc.parallelize([1], 1).pipe("/usr/bin/awk -f p.awk")'
    assert_equal "$(<"$MNT/piped")" 2
    echo '{ print $1 + 2 }' >"$SOURCE/p.awk"
    assert_equal "$(<"$MNT/piped")" 3

    cat >program.py <<'END'
piped = sc.parallelize([1], 1).pipe("/usr/bin/awk -f p.awk").cache()
for n in 1, 2:
    open("p.awk", "w").write("{ print $1 + %d }" % n)
    print(*piped.collect())
END
    run -0 submit program.py
    assert_output $'2\n3'
}

@test "what a run writes itself, and /proc, do not outdate it" {
    seq 3 >"$SOURCE/in"
    mount_rddfs
    script busy <<'END'
import logging.handlers, os, shutil, sqlite3, subprocess, tempfile
open("../runs", "a").write("x")
def work(_):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy("in", folder)
        sqlite3.connect(folder + "/db").execute("create table t(n)").connection.commit()
        os.listdir(folder)
    subprocess.run('f=$(mktemp) && sort -o "$f" in && cat "$f" /proc/uptime && rm "$f"',
                   shell=True, check=True, stdout=subprocess.DEVNULL)
    return os.path.basename(os.path.realpath("in"))
work(0)
os.makedirs("out", exist_ok=True)
shutil.copy("in", "out/copy")
os.replace("out/copy", "out/kept")
logging.handlers.RotatingFileHandler("out/log", maxBytes=999).emit(logging.makeLogRecord({}))
sc.parallelize([open("out/kept").read()], 1).map(work)
END
    # The first run finds `out` absent, and the second finds it there.
    cat "$MNT/busy" "$MNT/busy" >/dev/null
    local before
    before="$(stat_of partitions_computed) $(<runs)"
    touch "$SOURCE/unrelated" unrelated
    assert_equal "$(cat "$MNT/busy" "$MNT/busy")" $'in\nin'
    assert_equal "$(stat_of partitions_computed) $(<runs)" "$before"
}

@test "a file that a script makes if it is missing is an input from then on" {
    mount_rddfs
    script setting <<'END'
import os
os.makedirs("inbox", exist_ok=True)
if not os.path.exists("setting"):
    open("setting", "w").write("default")
print(open("setting").read(), *os.listdir("inbox"))
END
    assert_equal "$(<"$MNT/setting")" default
    printf mine >"$SOURCE/setting"
    touch "$SOURCE/inbox/letter"
    assert_equal "$(<"$MNT/setting")" "mine letter"
}

@test "tasks that see a growing file in different sizes succeed, and are not kept" {
    echo >"$SOURCE/log"
    mkfifo grown
    mount_rddfs --workers 1
    script sizes <<'END'
import os
def size(n):
    if n and os.path.getsize("log") == 1:
        open("../grown").read()
    return os.path.getsize("log")
sc.range(2, numSlices=2).map(size)
END
    { echo >>"$SOURCE/log"; } >grown 3>&- &
    assert_equal "$(cat "$MNT/sizes")" $'1\n2'
    assert_equal "$(cat "$MNT/sizes")" $'2\n2'
}

@test "a result depends on the environment variables that it read, and on no others" {
    local each=$'import os, time\nsc.range(1, numSlices=1).map'

    REGION=a OTHER=1 TZ=UTC mount_rddfs
    script named "$each(lambda _: os.getenv('REGION', 'none'))"
    script child "$each(lambda _: os.popen('printf \$REGION-').read())"
    script all "$each(lambda _: dict(os.environ).get('OTHER'))"
    script zone "$each(lambda n: time.localtime(n).tm_hour)"
    assert_equal "$(cat "$MNT"/{named,child,all,zone} | xargs)" "a a- 1 0"

    REGION=a OTHER=2 TZ=UTC remount_rddfs
    assert_equal "$(cat "$MNT"/{named,zone} | xargs)" "a 0"
    assert_stat partitions_computed 0
    assert_equal "$(<"$MNT/all")" 2

    REGION=b TZ=UTC remount_rddfs
    assert_equal "$(cat "$MNT"/{named,child} | xargs)" "b b-"
    TZ=XYZ-3 remount_rddfs
    assert_equal "$(cat "$MNT"/{named,child,zone} | xargs)" "none - 3"
}

@test "the log says once that the clock or a socket is not tracked, unless the script expires" {
    mount_rddfs
    echo $'from datetime import date as day\ndef today(_): return day.today()' >"$CTL/_dates.py"
    script clock $'import time\nsc.range(4, numSlices=4).map(lambda _: time.time())'
    script module $'import _dates\nsc.range(1).map(_dates.today)'
    script program 'sc.range(1, numSlices=1).pipe("date")'
    script socket $'import socket\nsc.range(4, numSlices=4).map(lambda _: socket.socket().close())'
    script expiring $'import socket, time\nsc.expire(60)\nsocket.socket()\nprint(time.time())'
    script steady $'import logging, time\ntime.sleep(0)\nprint(time.gmtime(0), sc.sparkUser())'
    cat "$MNT"/{clock,module,program,socket,expiring,steady} >/dev/null

    assert_regex "$(<"$MNT/clock.rdd/log")" $'^rddfs: clock.py:2 reads the clock[^\n]*$'
    assert_regex "$(<"$MNT/module.rdd/log")" '_dates.py:2 reads the clock.*sc.expire'
    assert_regex "$(<"$MNT/program.rdd/log")" 'bin/date reads the clock'
    assert_regex "$(<"$MNT/socket.rdd/log")" $'^rddfs: the script opens a socket[^\n]*$'
    run -1 grep rddfs: "$MNT"/{expiring,steady}.rdd/log
}

@test "where seccomp is refused, what Python opens is still tracked, and the log says so once" {
    make_confined_python
    echo 1 >"$SOURCE/side"
    mkdir "$SOURCE/d"
    mount_rddfs --python "$WORK/python"
    follows 'open("side").read().strip()' 1 'echo 2 >side' 2
    follows 'len(os.listdir("d"))' 0 'touch d/new' 1
    assert_regex "$(<"$MNT/late.rdd/log")" $'^rddfs: seccomp\\(\\) is refused here[^\n]*$'
}

@test "a set-uid program keeps its rights, and is not observed" {
    local probe="sh -c 'mount -V >/dev/null; grep NoNewPrivs /proc/self/status'"

    ((EUID != 0)) || skip "root is observed without no_new_privs"
    [[ -u /usr/bin/mount ]] || skip "mount is not set-uid here"
    mount_rddfs
    script plain 'sc.range(1, numSlices=1).pipe("grep NoNewPrivs /proc/self/status")'
    script piped "sc.range(6, numSlices=6).pipe(\"$probe\", {'PATH': '/usr/bin'}).distinct()"
    script direct "import os; os.system(\"$probe\")"
    assert_equal "$(cut -f2 "$MNT"/{plain,piped,direct} | xargs)" "1 0 0"
    assert_regex "$(<"$MNT/piped.rdd/log")" $'^rddfs: /usr/bin/mount gains rights[^\n]*$'
    assert_stat task_retries 0
}

@test "the import path is part of a key" {
    mkdir "$SOURCE"/v{1,2}
    for n in 1 2; do
        printf 'k = lambda: %s\nclass P:\n    def k(self): return k()\n' "$n" >"$SOURCE/v$n/lib.py"
        (cd "$SOURCE/v$n" && /usr/bin/python3 -m zipfile -c "../v$n.zip" lib.py)
    done
    mount_rddfs
    for n in 1 2; do
        script zip "sc.addPyFile('v$n.zip'); import lib
sc.parallelize([0], 1).map(lambda _: lib.k())"
        script record "sc.addPyFile('v$n.zip'); import lib
sc.parallelize([lib.P()], 1).map(lambda p: p.k())"
        script late "import importlib, sys; sys.path.insert(0, 'v$n')
sc.parallelize([0], 1).map(lambda _: importlib.import_module('lib').k())"
        assert_equal "$(cat "$MNT"/{zip,record,late} | xargs)" "$n $n $n"
    done
}

@test "a field called uuid is not taken for a random number" {
    mkdir "$SOURCE/in"
    for n in 1 2 3 4 5 6; do
        echo "{\"uuid\": $n}" >"$SOURCE/in/$n.jsonl"
    done
    mount_rddfs
    script ids 'sc.jsonFile("in/*").map(lambda r: r["uuid"])'
    assert_equal "$(xargs <"$MNT/ids")" "1 2 3 4 5 6"
    echo '{"uuid": 0}' >"$SOURCE/in/0.jsonl"
    assert_equal "$(xargs <"$MNT/ids")" "0 1 2 3 4 5 6"
    assert_stat partitions_computed 7
}

@test "a child's end does not make a shell's test of a file fail" {
    touch "$SOURCE/there"
    mount_rddfs
    script missed "import os
os.system('for n in \$(seq 500); do true & test -f there || echo missed; done; echo end')"
    assert_equal "$(<"$MNT/missed")" end
}
