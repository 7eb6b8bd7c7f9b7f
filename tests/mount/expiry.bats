#!/usr/bin/env bats
# Computing anew though nothing has changed: what cannot be watched, sc.expire(), and drop.

load ../helpers

setup() {
    make_folders
    mount_rddfs
}

STAMP='import time
stamps = sc.parallelize([0], 1).map(lambda _: time.time_ns())'

# differs NAME TEXT
differs() {
    local now

    now=$(<"mnt/$1") && [[ $now != "$2" ]]
}

# shellcheck disable=SC2016 # the script expands it
@test "what reads the clock or the network is good for a second, and status says why" {
    echo $'from datetime import datetime as d\ndef stamp(_): return d.now()' >"$CTL/_dates.py"
    script driver $'from time import time as t\nprint(t())'
    script function "$STAMP"
    script module $'import _dates\nsc.range(9, numSlices=3).map(_dates.stamp).distinct()'
    script child 'sc.rdd("driver").map(float)'
    script network <<'END'
import os, socket
def ask(_):
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname())
    return os.urandom(8).hex()
sc.range(1, numSlices=1).map(ask)
END
    script query $'import os, sqlite3\nsqlite3.connect("").execute("select date(\'now\')")\nos.urandom(8).hex()'
    script ring 'import ctypes, os; ctypes.CDLL(None).syscall(425, 0, 0); os.urandom(8).hex()'
    printf '\177ELF\1' >"$SOURCE/narrow" && chmod +x "$SOURCE/narrow"
    echo './narrow || mktemp -u' >mnt/ctl/narrow.rdd.sh
    echo 'date +%N' >mnt/ctl/date.rdd.sh
    echo 'cat /proc/loadavg /proc/sys/kernel/random/uuid' >mnt/ctl/load.rdd.sh
    echo 'echo "$EPOCHREALTIME"' >mnt/ctl/bash.rdd.sh

    declare -A earlier reasons=([driver]=driver.py:2 [function]=function.py:2 [module]=_dates.py:2
        [child]=driver.py:2 [network]=network [query]="query in query.py" [date]="date reads"
        [load]=/proc/loadavg [bash]="script reads" [ring]=io_uring [narrow]=32-bit)
    for name in "${!reasons[@]}"; do
        earlier[$name]=$(<"mnt/$name")
    done
    sleep 1.1
    for name in "${!reasons[@]}"; do
        assert_regex "$(status_of "$name" untracked)" "${reasons[$name]}"
        assert_equal "$(status_of "$name" expires)" 1
        differs "$name" "${earlier[$name]}" || fail "$name is stale"
    done
    unmount_rddfs
    assert_equal "$(find "$CACHE"/v1/entries -type f ! -name ledger)" ""
}

@test "random numbers, what a library does for itself, and what sc.expire(None) covers, last" {
    script random $'import random\nsc.range(1, numSlices=1).map(lambda _: random.random())'
    script library <<'END'
import datetime, logging, os, socket, time
def work(n):
    logging.warning("at %s", time.gmtime(0))
    socket.socket().close()
    return datetime.datetime.fromtimestamp(n), os.urandom(8).hex(), n and time.time()
work(0)
sc.range(1, numSlices=1).map(work)
END
    script forever "sc.expire(None)"$'\n'"$STAMP"
    echo 'date -d @0; head -c 8 /dev/urandom | od -x' >mnt/ctl/convert.rdd.sh
    printf '# expire: never\ndate +%%N\n' >mnt/ctl/shell.rdd.sh

    names=(mnt/{random,library,forever,convert,shell})
    before=$(cat "${names[@]}")
    sleep 1.1
    remount_rddfs
    assert_equal "$(cat "${names[@]}")" "$before"
    assert_equal "$(status_of forever expires) $(status_of shell expires)" "never never"
    run -1 grep untracked mnt/{random,library,convert}.rdd/status
}

@test "only the part that read the clock runs again" {
    for n in 1 2 3; do seq 1000 >"$SOURCE/log$n"; done
    local parsed=$'import time\nsc.expire(0)\nparsed = sc.textFile("log*").map(lambda l: eval(l)).cache()'

    remount_rddfs --workers 1
    script bound "$parsed"$'\nnow = time.time()\nparsed.filter(lambda n: n < 2).map(lambda n: now)'
    script inside "$parsed"$'\nparsed.filter(lambda n: n < 2).map(lambda n: time.time())'
    for name in inside bound; do
        before=$(<mnt/$name) read=$(stat_of input_bytes_read)
        differs $name "$before"
        assert_stat input_bytes_read "$read"
    done
}

@test "a step before the clock is read stops being computed, with no cache() in the script" {
    seq 2000 >"$SOURCE/log"
    local parsed=$'import time\nsc.expire(0)\nparsed = sc.textFile("log").map(lambda l: (eval(l), "NAME"))'

    script bound "${parsed/NAME/bound}"$'\nnow = time.time()\nparsed.map(lambda pair: now)'
    script inside "${parsed/NAME/inside}"$'\nparsed.map(lambda pair: time.time())'
    for name in bound inside; do
        cat mnt/$name mnt/$name >/dev/null
        before=$(<mnt/$name) read=$(stat_of input_bytes_read)
        differs $name "$before"
        assert_stat input_bytes_read "$read"
    done
}

@test "a sample stays as it is while the script runs again, until it is dropped or expires" {
    local sample='print(sc.range(9999).sample(False, 0.5).sum(), sc.range(9999).takeSample(False, 3))'

    echo 1 >"$SOURCE/side"
    script sample $'open("side").read()\n'"$sample"
    script expiring $'sc.expire(0)\n'"$sample"
    before=$(<mnt/sample)
    echo 2 >"$SOURCE/side"
    assert_equal "$(<mnt/sample)" "$before"

    echo all >mnt/sample.rdd/drop
    differs sample "$before"
    differs expiring "$(<mnt/expiring)"
}

@test "an open file keeps its bytes while newer ones are made" {
    script stamps $'import time\nsc.expire(0)\nsc.range(4, numSlices=4).map(lambda _: time.time_ns())'
    run -0 python3 - <<'END'
import os
with open("mnt/stamps") as file:
    os.fstat(file.fileno())
    newer = open("mnt/stamps").read().split()
    older = file.read().split()
print(len(older), max(older) < min(newer))
END
    assert_output "4 True"
}

@test "what was dropped stays dropped when its script is renamed, edited or copied" {
    local lasting="sc.expire(None)"$'\n'"$STAMP"

    script a "$lasting"
    dropped=$(<mnt/a)
    remount_rddfs
    echo all >mnt/a.rdd/drop

    mv mnt/ctl/a.py mnt/ctl/b.py
    differs b "$dropped"
    script c "# another text"$'\n'"$lasting"
    remount_rddfs
    differs c "$dropped"
}

@test "a result stays for as long as sc.expire says, through a new mount too" {
    script stamp "sc.expire(3600)"$'\n'"$STAMP"
    first=$(<mnt/stamp)
    assert_equal "$(<mnt/stamp.rdd/log)" ""
    remount_rddfs
    assert_equal "$(<mnt/stamp)" "$first"
    assert_stat partitions_computed 0

    sed -i 's/3600/0.01/' mnt/ctl/stamp.py
    eventually differs stamp "$first"
}

@test "an expired dataset is computed anew, and those built on it follow" {
    script stamp "sc.expire(0.05)"$'\n'"$STAMP"
    script child 'sc.rdd("stamp").map(lambda n: (n, 1)).reduceByKey(max)'
    script unseen $'import ctypes, os\nsc.expire(0.05)\nsc.range(1).map(lambda _: (ctypes.c_int, os.getpid()))'

    for name in stamp child unseen; do
        before=$(<mnt/$name)
        sleep 0.06
        differs $name "$before"
    done
}

@test "sc.expire covers the actions before it" {
    script late $'import random\nprint(sc.range(1, numSlices=1).map(lambda _: random.random()).collect())'
    before=$(<mnt/late)
    echo 'sc.expire(0)' >>mnt/ctl/late.py

    for _ in 1 2; do
        differs late "$before"
        before=$(<mnt/late)
    done
    assert_equal "$(wc -l <mnt/late)" 1

    sed -i '1i sc.expire(3600)' mnt/ctl/late.py
    differs late "$(<mnt/late)"
}

@test "sc.expire takes only a length of time" {
    for wrong in -1 '"1h"' 'float("nan")'; do
        script wrong "sc.expire($wrong); [1]"
        run -1 cat mnt/wrong
        assert_regex "$(<mnt/wrong.rdd/error)" "sc.expire takes a number of seconds"
    done
}
