#!/usr/bin/env bats
# NAME.rdd/args/X: a script's dataset for the argument X.

load ../helpers

setup() {
    make_folders
    printf '%s\n' "timeout in HDFS" "timeout in YARN" "all is well" >"$SOURCE/a.log"
    mount_rddfs
    script grep <<'END'
import sys
words = sys.argv[1:]
sc.textFile("a.log").map(str.split).cache().filter(lambda line: all(w in line for w in words))
END
}

@test "each argument has a file and a whole dataset folder, which takes further arguments" {
    assert_equal "$(wc -l <mnt/grep)" 3
    assert_equal "$(cut -f 3 mnt/grep.rdd/args/timeout)" $'HDFS\nYARN'
    assert_equal "$(<mnt/grep.rdd/args/timeout.rdd/count)" 2
    assert_equal "$(cut -f 3 mnt/grep.rdd/args/timeout.rdd/args/HDFS)" HDFS

    cd mnt/grep.rdd/args/timeout.rdd
    assert_equal "$(ls)" "$(ls "$MNT/grep.rdd")"
    assert_equal "$(cut -f 3 take/1) $(ls parents) $(value_of state status)" "HDFS a.log cached"
    assert_equal "$(realpath script)" "$MNT/ctl/grep.py"
    assert_equal "$(<lineage/1-textFile/count)" 3
    assert_equal "$(realpath lineage/3-filter)" "$PWD"
}

@test "a second value reads no input, and each follows the input and the script" {
    cat mnt/grep.rdd/args/timeout
    read_before=$(stat_of input_bytes_read)
    assert_equal "$(cut -f 1 mnt/grep.rdd/args/well)" all
    assert_stat input_bytes_read "$read_before"

    echo "well again" >>"$SOURCE/a.log"
    assert_equal "$(<mnt/grep.rdd/args/well.rdd/count)" 2
    sed -i 's/w in line/w not in line/' mnt/ctl/grep.py
    assert_equal "$(cut -f 3 mnt/grep.rdd/args/well)" $'HDFS\nYARN'
    rm mnt/ctl/grep.py
    assert [ ! -e mnt/grep.rdd/args/well ]
}

@test "an argument is text, with escapes for what a name cannot hold" {
    script show.jsonl 'import sys; [sys.argv[1:]]'
    # shellcheck disable=SC2016 # for the script's shell
    echo 'printf "[%s]" "$@"' >mnt/ctl/show.rdd.sh

    # shellcheck disable=SC2016 # must not be expanded
    path='args/a%2Fb%252F.rdd/args/$(touch hit) *.rdd/args/.rdd/args/%Y 5%.rdd/args/x%2Erdd'
    # shellcheck disable=SC2016
    assert_equal "$(<"mnt/show.jsonl.rdd/$path")" \
        '["a/b%2F", "$(touch hit) *", "", "%Y 5%", "x.rdd"]'
    # shellcheck disable=SC2016
    assert_equal "$(<"mnt/show.rdd/$path")" '[a/b%2F][$(touch hit) *][][%Y 5%][x.rdd]'
    assert [ ! -e "$SOURCE/hit" ]
}

@test "sc.rdd passes arguments, and a function sees those of its own script" {
    script tag 'import sys; sc.parallelize([""], 1).map(lambda text: text + sys.argv[1])'
    script more 'import sys; sc.rdd("tag", "a/b").map(lambda text: text + sys.argv[1])'
    script both 'sc.rdd("more", 1).union(sc.rdd("more", 2)).coalesce(1)'

    assert_equal "$(<mnt/both)" $'a/b1\na/b2'
    assert_equal "$(realpath mnt/more.rdd/args/1.rdd/parents/*)" "$MNT/tag.rdd/args/a%2Fb.rdd"
    assert_equal "$(ls mnt/more.rdd/children) $(ls mnt/more.rdd/args/2.rdd/children)" "both both"
}

@test "a script may build on itself with other arguments, but not without end" {
    script sum <<'END'
import sys
n = int(sys.argv[1])
[n and n + sc.rdd("sum", n - 1).first()]
END
    assert_equal "$(<mnt/sum.rdd/args/3)" 6
    run -1 cat mnt/sum.rdd/args/-1
    assert_regex "$(<mnt/sum.rdd/args/-1.rdd/error)" "more than 32 deep"
    assert_equal "$(<mnt/sum.rdd/args/3.rdd/error)" ""
    run -1 cat mnt/sum
    assert_regex "$(<mnt/sum.rdd/error)" "sum.rdd/args/"
}

@test "args/ lists as empty, and looking at a name in it runs nothing" {
    script noisy "open('$WORK/ran', 'w'); [1]"

    assert_equal "$(ls -A mnt/noisy.rdd/args)" ""
    ls -l mnt/noisy.rdd/args/x mnt/noisy.rdd/args/x.rdd/args
    assert [ -r mnt/noisy.rdd/args/x ]
    assert [ ! -e "$WORK/ran" ]
    assert [ ! -e mnt/in/a.log.rdd/args ]
}
