#!/usr/bin/env bats
# What each release stored still opens. record.sh says what the archives hold.

load ../helpers

# for_each_release FUNCTION: calls it in the folders that each left behind.
for_each_release() {
    local archive

    for archive in "$BATS_TEST_DIRNAME"/*.tar.gz; do
        echo "In $archive"
        clean_up
        make_folders
        tar xzf "$archive" --no-same-owner
        "$1"
    done
}

opens_whole() {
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

@test "a release's scripts give what they gave, over its cache, and both are left whole" {
    for_each_release opens_whole
}

verifies() {
    local entries=("$CACHE"/v1/entries/[0-9a-f]*)

    run -0 rddfs-cache --cache-dir "$CACHE" verify
    assert_line "entries: ${#entries[@]}"
    assert_line 'damaged: 0'
    run -0 rddfs-cache --cache-dir "$CACHE" info
    assert_line --regexp '^note_bytes: [1-9]'
}

@test "every entry and note of a release's cache is sound" {
    for_each_release verifies
}

answers_anew() {
    sed -i '30000s/.*/line 9/' source/large.log
    sed -i 's/ int(/ -int(/' ctl/_shared.py
    echo 20 >source/factor
    mount_rddfs

    assert_equal "$(tail -1 "$MNT/lines")" 'line 9'
    assert_equal "$(tail -1 "$MNT/joined.csv")" 'pen,-7,blue'
    assert_equal "$(tail -1 "$MNT/scaled.jsonl")" '{"n": 60}'
}

@test "a release's cache never answers for an input, a module or a side file that has changed" {
    for_each_release answers_anew
}

finds_scripts() {
    require_fuse
    mkdir -p "$XDG_DATA_HOME/rddfs"
    mv ctl "$XDG_DATA_HOME/rddfs/$(<usr-ctl)"
    timeout "$RDDFS_TEST_SECONDS" rddfs /usr "$MNT" 3>&-
    assert_equal "$(<"$MNT/ctl/notes.txt")" 'Not a script.'
    fusermount3 -u "$MNT"
}

@test "a source's scripts are looked for where a release kept them" {
    for_each_release finds_scripts
}
