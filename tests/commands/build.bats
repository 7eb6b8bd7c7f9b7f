#!/usr/bin/env bats
# The build is always that of the sources and the flags, and a cache serves no other build's answers.

load ../helpers

# A tree of one C file and one module, under the real Makefile.
make_small_tree() {
    mkdir -p tree/{engine/extension,fs,python/rddfs,python/pyspark}
    cp "$ROOT/Makefile" tree
    cp "$ROOT/engine/options.h" tree/engine
    echo 'int answer(void); int answer(void) { return ANSWER; }' >tree/engine/answer.c
    cat >tree/fs/main.c <<'END'
#include <stdio.h>
extern const char rddfs_build_id[];
int answer(void);
int main(void) { printf("%d %s\n", answer(), rddfs_build_id); }
END
    touch tree/python/{rddfs/kept.py,rddfs/deleted.py,pyspark/__init__.py}
}

build() {
    make -s -C tree all "$@"
    read -r answer id < <(tree/build/bin/rddfs)
}

@test "other flags, an edit or a deleted module each give a new build, and nothing else does" {
    local answer id ids

    make_small_tree
    build CPPFLAGS=-DANSWER=1
    ids=$id
    touch before
    build CPPFLAGS=-DANSWER=1
    assert_equal "$(find tree/build -type f -newer before)" ""

    build CPPFLAGS=-DANSWER=2
    assert_equal "$answer" 2
    ids+=" $id"
    echo 'x = 1' >tree/python/rddfs/kept.py
    build CPPFLAGS=-DANSWER=2
    ids+=" $id"
    rm tree/python/rddfs/deleted.py
    build CPPFLAGS=-DANSWER=2
    assert_equal "$(find tree/build/lib -name 'deleted*')" ""
    assert [ -f tree/build/lib/rddfs/rddfs/kept.py ]
    assert_equal "$(tr ' ' '\n' <<<"$ids $id" | sort -u | wc -l)" 4
}

@test "after a remount with --no-native, nothing that the machine computed is served" {
    require_native
    seq 100 >"$SOURCE/numbers"
    mount_rddfs
    script total 'sc.textFile("numbers").map(int).sum()'
    assert_equal "$(<"$MNT/total")" 5050

    remount_rddfs
    assert_equal "$(<"$MNT/total")" 5050
    assert_stat input_bytes_read 0

    remount_rddfs --no-native
    assert_equal "$(<"$MNT/total")" 5050
    assert_stat input_bytes_read 292
}
