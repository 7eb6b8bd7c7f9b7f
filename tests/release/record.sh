#!/bin/bash
# How the archives here were made. Each holds what a release left behind, and is never made again.
# 0.1.0 is 3f9c3a3, and 0.2.0 is bedaa42:
#
#   git worktree add /tmp/0.1.0 3f9c3a3 && make -C /tmp/0.1.0
#   tests/release/record.sh /tmp/0.1.0/build tests/release/0.1.0.tar.gz
#
#   source/    the inputs            cache/        the cache, after every dataset was read
#   ctl/       the scripts           expected/     what each dataset gave
#   usr-ctl    the name of the default ctl folder for the source /usr
set -euo pipefail

PATH=$(realpath "$1")/bin:$PATH
archive=$(realpath -m "$2")
work=$(mktemp -d -t rddfs-release.XXXXXX)
trap 'fusermount3 -uzq "$work/mnt" || true; rm -rf "$work"' EXIT
cd "$work"
mkdir source ctl expected mnt

# The first is large enough for its splits' hashes to be noted.
awk 'BEGIN { for (n = 0; n < 60000; n++) print "line", n % 7 }' >source/large.log
printf 'pen 3\nink 5\npen 4\n' >source/sales.txt
printf 'item;colour\npen;blue\nink;black\n' >source/items.csv
echo 10 >source/factor

echo 'def pair(line): return line.split()[0], int(line.split()[1])' >ctl/_shared.py
echo 'Not a script.' >ctl/notes.txt
echo 'echo only kept' >ctl/tidy.sh
echo 'sc.textFile("large.log", 2).distinct().sortBy(str)' >ctl/lines.py
cat >ctl/totals.py <<'END'
from _shared import pair
sc.textFile("sales.txt").map(pair).cache().reduceByKey(lambda a, b: a + b).sortByKey()
END
cat >ctl/joined.csv.py <<'END'
colours = sc.csvFile("items.csv").map(lambda row: (row["item"], row["colour"]))
rows = sc.rdd("totals").join(colours).sortByKey()
rows.map(lambda p: {"item": p[0], "sold": p[1][0], "colour": p[1][1]})
END
cat >ctl/scaled.jsonl.py <<'END'
sc.range(4, numSlices=2).map(lambda n: {"n": n * int(open("factor").read())})
END
cat >ctl/counted.py <<'END'
seen = sc.accumulator(0)
keys = sc.textFile("sales.txt").map(lambda line: (seen.add(1), line[0])[1]).distinct().count()
print(keys, "keys in", seen.value, "lines")
END

# with_mount COMMAND OPTION...: the daemon has written out its cache when this returns.
with_mount() {
    rddfs -f "${@:2}" mnt &
    until mountpoint -q mnt; do sleep 0.05; done
    "$1"
    fusermount3 -u mnt
    wait
}

read_all() {
    echo all >mnt/totals.rdd/drop
    for name in lines totals joined.csv scaled.jsonl counted; do
        cat "mnt/$name" >"expected/$name"
    done
}

with_mount read_all --ctl ctl --cache-dir cache source
XDG_DATA_HOME=$work/data with_mount true --cache-dir unused /usr
ls data/rddfs >usr-ctl
tar czf "$archive" --sort=name --numeric-owner source ctl cache expected usr-ctl
