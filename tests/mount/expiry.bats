#!/usr/bin/env bats
# Computing anew though nothing has changed: drop, and sc.expire().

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

@test "what was dropped stays dropped when its script is renamed, edited or copied" {
    script a "$STAMP"
    dropped=$(<mnt/a)
    remount_rddfs
    echo all >mnt/a.rdd/drop

    mv mnt/ctl/a.py mnt/ctl/b.py
    differs b "$dropped"
    script c "# another text"$'\n'"$STAMP"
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

    for name in stamp child; do
        before=$(<mnt/$name)
        sleep 0.06
        differs $name "$before"
    done
}

@test "sc.expire covers the actions before it" {
    script late "$STAMP"$'\nprint(stamps.collect())'
    before=$(<mnt/late)
    echo 'sc.expire(0)' >>mnt/ctl/late.py

    for _ in 1 2; do
        differs late "$before"
        before=$(<mnt/late)
    done
    assert_equal "$(wc -l <mnt/late)" 1
}

@test "sc.expire takes only a length of time" {
    for wrong in -1 '"1h"' 'float("nan")'; do
        script wrong "sc.expire($wrong); [1]"
        run -1 cat mnt/wrong
        assert_regex "$(<mnt/wrong.rdd/error)" "sc.expire takes a number of seconds"
    done
}
