#!/usr/bin/env bats
# What release 0.1.0 stored still opens. release/record.sh says what the archive holds.

load ../helpers

setup() {
    make_folders
    tar xzf "$ROOT/tests/release/0.1.0.tar.gz" --no-same-owner
}

@test "the release's scripts give what they gave, over its cache, and both are left whole" {
    local file

    cp -R ctl ctl.before
    mount_rddfs
    diff -r ctl.before "$MNT/ctl"
    for file in expected/*; do
        diff -u "$file" "$MNT/${file#*/}"
    done
    unmount_rddfs

    diff -r ctl.before ctl
    run -0 rddfs-cache --cache-dir "$CACHE" verify
    assert_line 'damaged: 0'
}

@test "every entry and note of the release's cache is sound" {
    local entries=("$CACHE"/v1/entries/[0-9a-f]*)

    run -0 rddfs-cache --cache-dir "$CACHE" verify
    assert_line "entries: ${#entries[@]}"
    assert_line 'damaged: 0'
    run -0 rddfs-cache --cache-dir "$CACHE" info
    assert_line --regexp '^note_bytes: [1-9]'
}

@test "the release's cache never answers for an input, a module or a side file that has changed" {
    sed -i '30000s/.*/line 9/' source/large.log
    sed -i 's/ int(/ -int(/' ctl/_shared.py
    echo 20 >source/factor
    mount_rddfs

    assert_equal "$(tail -1 "$MNT/lines")" 'line 9'
    assert_equal "$(tail -1 "$MNT/joined.csv")" 'pen,-7,blue'
    assert_equal "$(tail -1 "$MNT/scaled.jsonl")" '{"n": 60}'
}

@test "a source's scripts are looked for where the release kept them" {
    require_fuse
    mkdir -p "$XDG_DATA_HOME/rddfs"
    mv ctl "$XDG_DATA_HOME/rddfs/$(<usr-ctl)"
    timeout "$RDDFS_TEST_SECONDS" rddfs /usr "$MNT" 3>&-
    assert_equal "$(<"$MNT/ctl/notes.txt")" 'Not a script.'
    fusermount3 -u "$MNT"
}
