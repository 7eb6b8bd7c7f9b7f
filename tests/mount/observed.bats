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

@test "a hard link, an extended attribute and a mapping hide no change" {
    echo 1 >"$SOURCE/a"
    mount_rddfs
    follows "run('d=\$(mktemp -d -p $WORK); ln a \$d/b; cat \$d/b; rm -r \$d')" 1 'echo 2 >a' 2

    local set='python3 -c "import os, sys; os.setxattr(\"a\", \"user.n\", sys.argv[1].encode())"'
    (cd "$SOURCE" && eval "$set 1") || skip "there are no extended attributes here"
    follows 'os.getxattr("a", "user.n").decode()' 1 "$set 2" 2
}

@test "a file that was written through a mapping is read again once that is closed" {
    seq -w 9999 >"$SOURCE/mapped"
    mount_rddfs
    script input 'sc.textFile("mapped").filter(lambda line: "x" in line)'
    script side 'open("mapped").read().count("x")'
    run -0 python3 - <<'END'
import mmap, time
def show():
    print(*open("mnt/input").read().split(), open("mnt/side").read().strip())
with open("source/mapped", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
    mapping[25000] = ord("x")
    time.sleep(0.08)
    show()
    mapping[25005] = ord("x")
show()
END
    assert_output $'x001 1\nx001 x002 2'
}

@test "an edit in place to any module of an installed package counts" {
    export PYTHONUSERBASE=$WORK/user
    package=$("${PYTHON:-python3}" -m site --user-site)/many
    mkdir -p "$package"
    for n in $(seq 20); do
        echo "N = $n" >"$package/m$n.py"
        echo "from .m$n import N" >>"$package/__init__.py"
    done
    mount_rddfs
    follows '__import__("many").N' 20 "echo 'N = 21' >'$package/m20.py'" 21
}

@test "a repeating timer changes no call's answer, and an alarm still ends a wait" {
    [[ $(uname -m) == x86_64 ]] || skip "calls are restarted only on x86-64"
    mkfifo "$WORK/silent"
    cat >"$SOURCE/timed.py" <<'END'
import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
child = os.fork()
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
missed = sum(not os.path.exists("timed.py") for _ in range(1500))
signal.setitimer(signal.ITIMER_REAL, 0)
if not child:
    os._exit(min(missed, 1))
missed += os.waitpid(child, 0)[1]

signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
for wait in lambda: os.read(os.pipe()[0], 1), lambda: open("../silent", "w"):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05, 1)
        wait()
    except ZeroDivisionError:
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(missed)
END
    mount_rddfs
    cp "$SOURCE/timed.py" "$MNT/ctl"
    script child 'import subprocess; subprocess.run(["python3", "timed.py"]); print(end="")'
    assert_equal "$(cat "$MNT"/{timed,child} | xargs)" "0 0 0 0"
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
    subprocess.run('f=$(mktemp) && sort -o "$f" in && cat "$f" /proc/self/stat && rm "$f"',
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

    for make in 'open("limit", "x").write("10")' 'open("new", "w").write("10"); os.link("new", "limit")' \
        'os.system("echo 10 >new; mv -n new limit")'; do
        rm -f "$SOURCE"/{limit,new}
        script limit "import os
try: $make
except FileExistsError: pass
print(int(open('limit').read()))"
        for value in 10 20 30; do
            assert_equal "$make: $(<"$MNT/limit")" "$make: $value"
            rm -f "$SOURCE/new"
            echo $((value + 10)) >"$SOURCE/limit"
        done
    done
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
    assert_regex "$(status_of piped untracked)" "sh is not observed here"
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
