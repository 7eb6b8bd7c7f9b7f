# A worker goes on to another script only if no trace of the last one could show.

load ../helpers

# answers NAME TEXT OUTPUT: saves a script and reads it.
answers() {
    script "$1" "$2"
    assert_equal "$(cat "$MNT/$1")" "$3"
}

# An idle worker ends after some seconds, which a slow machine may take between two scripts.
keeps_its_worker() {
    local before
    before=$(stat_of worker_pids)
    NUMBER=$((${NUMBER:-0} + 1))
    answers "root$NUMBER" "import math
sc.range(1, numSlices=1).map(lambda n: math.isqrt(n + $NUMBER ** 2)).sum()" "$NUMBER"
    [[ -n $before ]] && stat_is worker_pids "$before"
}

@test "scripts whose functions are pure share a worker" {
    mount_rddfs --workers 1
    eventually keeps_its_worker
}

@test "what a function does to a module or the environment stays with its script" {
    mount_rddfs --workers 1
    local number=0 deed
    for deed in 'sc.range(1, numSlices=1).map(lambda n: setattr(math, "tau", 0)).count()' \
        'os.environ["TZ"] = "UTC-9"; sc.range(1, numSlices=1).map(lambda n: n).count()' \
        'sc.parallelize([Spoiler()], 1).map(lambda record: record is None).count()'; do
        answers "deed$((++number))" "import math, os
class Spoiler:
    def __reduce__(self):
        return exec, ('import math; math.tau = 0',)
$deed" 1
        answers "pure$number" "import math
sc.range($number, numSlices=1).map(lambda n: sum(getattr(math, 'tau') for _ in 'x') > 6).first()" True
        answers "looks$number" "import os
sc.range($number, numSlices=1).map(lambda n: os.environ.get('TZ') == 'UTC-9').first()" False
    done
    assert_stat task_retries 0
}

@test "a script's own module is not mistaken for the library's that an earlier one used" {
    mount_rddfs --workers 1
    mkdir "$SOURCE/own"
    echo 'def rgb_to_hsv(*colour): return "mine"' >"$SOURCE/own/colorsys.py"
    local question='import colorsys
sc.range(1, numSlices=1).map(lambda n: colorsys.rgb_to_hsv(n, n, n))'

    answers library "$question" $'0.0\t0.0\t0'
    answers own "import sys; sys.path.insert(0, 'own'); $question" mine
    answers again "$question.map(lambda colour: colour[2])" 0
    assert_stat task_retries 0
}

@test "a function that reads a file follows it, though a pure script came first" {
    mount_rddfs --workers 1
    echo one >"$SOURCE/word"
    answers pure 'sc.range(3, numSlices=1).sum()' 3
    answers word 'sc.range(1, numSlices=1).map(lambda n: open("word").read().strip())' one
    echo two >"$SOURCE/word"
    assert_equal "$(cat "$MNT/word")" two
}

@test "an error shows the line as it is now, in a worker that has shown an earlier one" {
    mount_rddfs --workers 1
    local divisor
    for divisor in n 'n * 2' 'n * 3'; do
        script broken "sc.range(1, numSlices=1).map(lambda n: 1 // ($divisor))"
        run ! cat "$MNT/broken"
        run cat "$MNT/broken.rdd/error"
        assert_output --partial "1 // ($divisor)"
    done
}
