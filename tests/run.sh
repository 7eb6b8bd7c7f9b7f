#!/bin/bash
# Runs files of tests side by side, shows what failed and why any was skipped, and adds up the
# results. `make test` and its kin call this from the top folder, once $RDDFS_BUILD is built:
#
#   tests/run.sh tests/*/NAME.bats tests/*/test_NAME.py tests/unit/test_NAME.c tests/fuzz/NAME.c
#
# JOBS says how many run at once: by default one more than the cores, since tests often wait. With
# RDDFS_SANITIZER set, any sanitizer's report is a failure.
set -uo pipefail

export RDDFS_BUILD=${RDDFS_BUILD:-build} PYTHON=${PYTHON:-/usr/bin/python3}
build=$(realpath "$RDDFS_BUILD")
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

# A test that runs make is not part of the make that runs us.
unset MAKEFLAGS MAKELEVEL MFLAGS

fuzz() {
    local corpus=$build/corpus/$1

    mkdir -p "$corpus"
    "$build/fuzzers/$1" -max_total_time="${FUZZ_SECONDS:-60}" -seed="${FUZZ_SEED:-0}" \
        -timeout=20 -verbosity=0 -artifact_prefix="$corpus-" "$corpus" && echo "ok 1 $1"
}

run_file() {
    local name
    name=$(basename "${1%.*}")

    case $1 in
    *.bats) bats --tap --print-output-on-failure "$1" ;;
    *.py)
        PYTHONPATH=$build/lib/rddfs:$build/lib/rddfs/fallback \
            HYPOTHESIS_STORAGE_DIRECTORY=$results/hypothesis \
            "$PYTHON" -B -m pytest -q -rfEs -p no:cacheprovider "$1"
        ;;
    */fuzz/*.c) fuzz "$name" ;;
    *) CMOCKA_MESSAGE_OUTPUT=TAP "$build/unit/$name" ;;
    esac
}

# Prints how many passed, failed and were skipped, from TAP or from pytest's last line.
count() {
    awk '
        /^(not )?ok [0-9]+.*# (skip|SKIP)/ { skipped++; next }
        /^ok [0-9]+/ { passed++ }
        /^not ok [0-9]+/ { failed++ }
        /^[0-9]+ [a-z]+.* in [0-9.]+s/ {
            for (i = 1; i < NF; i++) {
                if ($(i + 1) ~ /^passed/) passed += $i
                if ($(i + 1) ~ /^(failed|error)/) failed += $i
                if ($(i + 1) ~ /^skipped/) skipped += $i
            }
        }
        END { print passed + 0, failed + 0, skipped + 0 }' "$1"
}

judge_file() {
    local log=$results/${1//\//_} started=$SECONDS status=0 passed failed skipped

    run_file "$1" </dev/null &>"$log" || status=$?
    read -r passed failed skipped < <(count "$log")

    # A crash, or a file that ran nothing, has no failure of its own to show.
    if ((failed == 0 && (status != 0 || passed + skipped == 0))); then
        failed=1
    fi
    echo "$passed $failed $skipped" >>"$results/counts"

    printf '%-44s %4d ok %3d not %3d skipped %4d s\n' "$1" "$passed" "$failed" "$skipped" \
        $((SECONDS - started))
    if ((failed)); then
        grep -av '^ok [0-9]' "$log" | sed 's/^/    /'
    elif ((skipped)); then
        sed -nE 's/^ok [0-9]+ (.*) # (skip|SKIP)/    skipped: \1:/p
            s/^SKIPPED \[[0-9]+\]/    skipped:/p' "$log"
    fi
}

if [[ -n ${RDDFS_SANITIZER:-} ]]; then
    # Tests crash workers on purpose, and give them Pythons that have no runtime preloaded.
    export ASAN_OPTIONS=log_path=$results/report:handle_segv=0:verify_asan_link_order=0
    export UBSAN_OPTIONS=log_path=$results/report:print_stacktrace=1
    export TSAN_OPTIONS=log_path=$results/report:second_deadlock_stack=1
fi

if ! [[ -c /dev/fuse ]] || ! (: <>/dev/fuse) 2>/dev/null; then
    echo "There is no /dev/fuse that this user can open, so the tests that mount cannot run."
fi

: >"$results/counts"
for file in "$@"; do
    while (($(jobs -pr | wc -l) >= ${JOBS:-$(($(nproc) + 1))})); do
        wait -n
    done
    judge_file "$file" &
done
wait

for report in "$results"/report.*; do
    [[ -s $report ]] || continue
    cat "$report"
    echo "0 1 0" >>"$results/counts"
done

awk '
    { passed += $1; failed += $2; skipped += $3 }
    END {
        printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
        exit failed || !NR
    }' "$results/counts"
