#!/usr/bin/env bats
# in/, sys/, and each entry of a .rdd folder.

load ../helpers

setup() {
    make_folders
    printf '%s\n' "Error disk" "Info fine" "Error net" "Error disk" >source/app.log
    mount_rddfs
    script errors 'sc.textFile("app.log").filter(lambda line: line.startswith("Error"))'
    script causes <<'END'
pairs = sc.rdd("errors").map(lambda line: (line.split()[1], 1))
pairs.reduceByKey(lambda a, b: a + b)
END
}

names_in() {
    find "$1" -mindepth 1 -maxdepth 1 -printf '%f\n' | LC_ALL=C sort | paste -sd ' '
}

@test "a .rdd folder has the same entries for a script, an input and a step" {
    local before="children count data drop error explain lineage lineage.dot log parents parts"

    assert_equal "$(names_in mnt)" "causes causes.rdd ctl errors errors.rdd in sys"
    assert_equal "$(names_in mnt/errors.rdd)" "args $before persist rejects script status sum take"
    assert_equal "$(names_in mnt/in/app.log.rdd)" "$before persist rejects status sum take"
    assert_regex "$(names_in mnt/causes.rdd/lineage/3-map/)" "^$before persist rejects .*status sum take$"
    assert_equal "$(names_in mnt/sys)" "error jobs options stats steps"
    assert_equal "$(names_in mnt/sys/steps)" ""
    assert [ ! -e mnt/sys/steps/unknown.rdd ]
    assert [ ! -e mnt/in/app.log.rdd/script ]
    assert [ mnt/errors.rdd/script -ef mnt/ctl/errors.py ]
}

@test "the parts, in order, are the data, and no other part exists" {
    script numbers 'sc.parallelize(range(10), 3)'

    assert_equal "$(names_in mnt/numbers.rdd/parts)" "part-00000 part-00001 part-00002"
    assert_equal "$(cat mnt/numbers.rdd/parts/*)" "$(seq 0 9)"
    cmp mnt/numbers mnt/numbers.rdd/data
    for name in part-00003 part-1 part-000001 part-99999999999999999999 part- x; do
        for command in cat ls stat; do
            run ! "$command" "mnt/numbers.rdd/parts/$name"
            assert_output --partial "No such file"
        done
        assert [ ! -r "mnt/numbers.rdd/parts/$name" ]
    done
}

@test "count, sum and take/N are those actions" {
    script numbers 'sc.parallelize(range(10), 3)'

    assert_equal "$(cat mnt/numbers.rdd/{count,sum})" $'10\n45'
    assert_equal "$(cat mnt/numbers.rdd/take/4)" "$(seq 0 3)"
    assert_equal "$(cat mnt/numbers.rdd/take/1000000)" "$(seq 0 9)"
    assert_equal "$(wc -c <mnt/numbers.rdd/take/0)" 0
    assert_equal "$(names_in mnt/numbers.rdd/take)" ""
    for name in -1 +1 1.5 x; do
        assert [ ! -e "mnt/numbers.rdd/take/$name" ]
    done
}

@test "parents and children lead to the nearest named datasets and inputs" {
    assert_equal "$(readlink mnt/causes.rdd/parents/*)" ../../errors.rdd
    assert_equal "$(readlink mnt/errors.rdd/parents/*)" ../../in/app.log.rdd
    assert_equal "$(readlink mnt/errors.rdd/children/*)" ../../causes.rdd
    assert_equal "$(readlink mnt/in/app.log.rdd/children/*)" ../../../errors.rdd
    assert_equal "$(names_in mnt/causes.rdd/children)" ""
    assert_equal "$(cat mnt/causes.rdd/parents/errors/parents/app.log/count)" 4
    assert [ ! -L mnt/causes.rdd/parents/app.log ]
}

@test "every step of a lineage can be read" {
    assert_equal "$(names_in mnt/causes.rdd/lineage)" "1-textFile 2-filter 3-map 4-reduceByKey"
    assert_stat partitions_computed 0

    cd mnt/causes.rdd/lineage
    cmp 1-textFile/data "$SOURCE/app.log"
    cmp 2-filter/data "$MNT/errors"
    assert_equal "$(cat 3-map/data)" $'disk\t1\nnet\t1\ndisk\t1'
    assert_equal "$(sort 4-reduceByKey/data)" $'disk\t2\nnet\t1'
    assert_equal "$(names_in 3-map/lineage)" "1-textFile 2-filter 3-map"
}

@test "an open listing holds its version for its own reader only" {
    script numbers 'sc.parallelize(range(4), 2).map(str)'
    cat mnt/numbers.rdd/parts/part-00001
    assert_equal "$(find mnt/numbers.rdd/lineage -type l -printf '%l\n' | tail -1)" ../../numbers.rdd
    assert_equal "$(du -ab mnt/numbers.rdd/parts | cut -f1 | paste -s)" $'0\t4\t4'

    exec 5<mnt/numbers.rdd/parts 6<mnt/numbers.rdd/lineage
    script numbers 'sc.parallelize(range(4), 1)'
    run ! ls mnt/numbers.rdd/parts/part-00001
    run ! readlink mnt/numbers.rdd/lineage/2-map
}

@test "explain and lineage.dot describe the steps and compute nothing" {
    run -0 cat mnt/causes.rdd/explain
    assert_output --regexp 'textFile.*filter.*map.*reduceByKey'
    run -0 cat mnt/causes.rdd/lineage.dot
    assert_output --regexp '^digraph.*reduceByKey.*}$'
    assert_stat partitions_computed 0
}

@test "status follows the cache" {
    script numbers 'sc.parallelize(range(9), 3)'
    assert_equal "$(status_of numbers state) $(status_of numbers bytes)" "lazy unknown"
    assert_equal "$(status_of numbers partitions)" 3

    cat mnt/numbers.rdd/parts/part-0000{0,2} >/dev/null
    assert_equal "$(status_of numbers state) $(status_of numbers cached)" "partial 2"
    assert_equal "$(status_of numbers cached_parts)" "0 2"

    cat mnt/numbers >/dev/null
    assert_equal "$(status_of numbers state) $(status_of numbers bytes)" "cached 18"
}

@test "a faulty script gives EIO and says why, until it is mended" {
    script faulty $'print("starting")\nsc.parallelize([1, 0]).map(lambda n: 1 // n)'

    run -1 cat mnt/faulty
    assert_output --partial "Input/output error"
    assert [ -s mnt/faulty.rdd/error ]
    assert_regex "$(cat mnt/faulty.rdd/error)" ZeroDivisionError
    assert_regex "$(cat mnt/faulty.rdd/log)" starting
    assert_equal "$(status_of faulty state)" failed
    ls -l mnt mnt/faulty.rdd

    sed -i 's/0]/-1]/' mnt/ctl/faulty.py
    assert_equal "$(cat mnt/faulty)" $'1\n-1'
    assert [ ! -s mnt/faulty.rdd/error ]
}

@test "a syntax error fails what the dataset would give, and nothing else" {
    script faulty 'sc.parallelize(['

    for command in "cat mnt/faulty" "ls mnt/faulty.rdd/parts" "cat mnt/faulty.rdd/count"; do
        # shellcheck disable=SC2086 # the command has words
        run ! $command
        assert_output --partial "Input/output error"
    done
    assert_regex "$(cat mnt/faulty.rdd/error)" SyntaxError
    assert_equal "$(names_in mnt/errors.rdd/children)" causes
}

@test "persist takes a level from any writer" {
    assert_equal "$(cat mnt/errors.rdd/persist)" NONE
    echo DISK_ONLY >mnt/errors.rdd/persist
    assert_equal "$(cat mnt/errors.rdd/persist)" DISK_ONLY
    printf ' MEMORY_ONLY\r\n' | tee -a mnt/errors.rdd/persist
    assert_equal "$(cat mnt/errors.rdd/persist)" MEMORY_ONLY
    /usr/bin/python3 -uc 'print("NONE")' >mnt/errors.rdd/persist
    assert_equal "$(cat mnt/errors.rdd/persist)" NONE
}

@test "nonsense written to persist or drop fails the write" {
    for file in persist drop; do
        for text in 'SOMETIMES\n' '\n' '-1' '99' 'all\0'; do
            # shellcheck disable=SC2016 # the inner shell expands these
            run -1 bash -c 'printf -- "$1" >"$2"' - "$text" "mnt/errors.rdd/$file"
            assert_output --partial "write error: Invalid argument"
        done
    done
}

@test "sys/stats has every counter" {
    for key in partitions_computed input_bytes_read cache_{hits,misses,evictions} spill_bytes \
        cache_{memory,disk}_bytes records_{native,python} task_retries tasks_running; do
        assert_stat "$key" 0
    done
    stat_of worker_pids
}

@test "in/ follows SOURCE, with a dataset for each file" {
    mkdir -p source/old/deep
    echo archived >source/old/deep/a.log
    ln -s old/deep source/linked
    ln -s app.log source/current
    ln -s nowhere source/dangling
    ln -s ../.. source/old/deep/back
    mkfifo source/pipe

    assert_equal "$(names_in mnt/in)" \
        "app.log app.log.rdd current current.rdd dangling linked old pipe"
    assert_equal "$(realpath mnt/in/old/deep/a.log)" "$SOURCE/old/deep/a.log"
    assert_equal "$(cat mnt/in/{old/deep,linked}/a.log.rdd/data)" $'archived\narchived'
    assert_equal "$(cat mnt/in/current.rdd/count)" 4
    assert [ -L mnt/in/old/deep/back ]

    rm source/app.log
    assert [ ! -e mnt/in/app.log.rdd ]
}

@test "an input's name is never a pattern, and may itself end in .rdd" {
    echo odd >"source/a,b [1]*.log"
    echo alone >source/alone.rdd
    echo shadowed >source/app.log.rdd

    assert_equal "$(cat "mnt/in/a,b [1]*.log.rdd/data")" odd
    assert_equal "$(cat mnt/in/alone.rdd mnt/in/alone.rdd.rdd/data)" $'alone\nalone'
    assert_equal "$(cat mnt/in/app.log.rdd/count mnt/in/app.log.rdd.rdd/data)" $'4\nshadowed'
    assert_equal "$(find mnt/in -maxdepth 1 -name app.log.rdd -printf %y)" d
}

@test "a written level outlasts drop, and NONE frees what was kept" {
    script kept 'sc.range(4, numSlices=2).map(str)'
    echo DISK_ONLY >"$MNT/kept.rdd/persist"
    echo all >"$MNT/kept.rdd/drop"
    assert_equal "$(<"$MNT/kept.rdd/persist")" DISK_ONLY

    cat "$MNT/kept" >/dev/null
    assert_equal "$(status_of kept cached)" 2
    echo NONE >"$MNT/kept.rdd/persist"
    assert_equal "$(status_of kept cached)" 0
}

@test "take accepts a number of any size" {
    script few 'sc.range(2)'
    assert_equal "$(<"$MNT/few.rdd/take/99999999999999999999999")" $'0\n1'
}
