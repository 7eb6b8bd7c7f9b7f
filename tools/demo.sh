#!/bin/bash
# A tour: mounts a copy of the examples' data, writes scripts, reads them, and unmounts.
# shellcheck disable=SC2016 # commands are shown as typed, and then evaluated
set -euo pipefail

examples=$(realpath "$(dirname "$0")/../examples")
work=$(mktemp -d "${TMPDIR:-/tmp}/rddfs-demo.XXXXXX")
mounted=false bold='' plain=''
if [[ -t 1 ]]; then
    bold=$'\e[1m' plain=$'\e[0m'
fi

finish() {
    if $mounted; then
        fusermount3 -uz "$work/mnt"
    fi

    # The daemon may be writing out its cache, and has the folder locked until it is done.
    for folder in "$work"/cache/v*/; do
        [[ ! -d $folder ]] || flock --timeout 10 "$folder" true
    done
    rm -rf "$work"
}
trap finish EXIT

say() {
    printf '\n# %s\n' "$*"
}

show() {
    printf '%s$ %s%s\n' "$bold" "$1" "$plain"
    eval "$1"
}

# save NAME LINE...
save() {
    show "cat > mnt/ctl/$1.py <<'END'"$'\n'"$(printf '%s\n' "${@:2}")"$'\nEND'
}

counters() {
    show 'grep -E "partitions_computed|input_bytes_read|cache_hits" mnt/sys/stats'
}

cp -R "$examples/data" "$work/data"
cp -R "$examples/scripts" "$work/scripts"
cd "$work"

if ! [[ -c /dev/fuse ]] || ! (: <>/dev/fuse) 2>/dev/null; then
    say "Without a mount, scripts still run:"
    show 'cd data && rddfs-submit --cache-dir ../cache ../scripts/fruit.py'
    echo >&2
    echo "The rest of the demo mounts, and there is no /dev/fuse that this user can open." >&2
    echo "Try 'modprobe fuse', or give the container --device /dev/fuse --cap-add SYS_ADMIN." >&2
    exit 1
fi

say "Mount a folder of ordinary files."
show 'mkdir mnt && rddfs --ctl ctl --cache-dir cache data mnt'
mounted=true
show 'head -3 mnt/in/app.log'

say "A script in ctl/ defines a file. Saving it computes nothing."
save errors 'sc.textFile("app.log").filter(lambda line: line.startswith("Error"))'
show 'ls mnt'
counters

say "Reading it does."
show 'head -3 mnt/errors'

say "Datasets build on each other, and the name picks the format."
save by_service.csv 'pairs = sc.rdd("errors").map(lambda line: (line.split("\t")[2], 1))' \
    'pairs.reduceByKey(lambda a, b: a + b)'
show 'sort mnt/by_service.csv'

say "Every step of the lineage can be read, though none was stored."
show 'ls mnt/by_service.csv.rdd/lineage'
show 'head -3 mnt/by_service.csv.rdd/lineage/3-map/data'
show 'cat mnt/by_service.csv.rdd/explain'

say "Another read comes from the cache."
counters
show 'sort mnt/by_service.csv'
counters

say "A partition that is lost is rebuilt from its lineage."
show 'echo 0 > mnt/by_service.csv.rdd/drop'
show 'sort mnt/by_service.csv'
counters

say "The file follows its input."
show 'printf "Error\t2026-03-02T10:00:00\tBilling\treq-2000\tcard declined\n" >> data/app.log'
show 'sort mnt/by_service.csv'

say "There is more in examples/scripts."
show 'cp scripts/*.py mnt/ctl/'
show 'cat mnt/web_pages.csv'
show 'head -3 mnt/pagerank'

say "Unmount."
show 'fusermount3 -u mnt'
mounted=false
