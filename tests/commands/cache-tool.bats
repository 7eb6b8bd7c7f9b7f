#!/usr/bin/env bats
# rddfs-cache, and mounts that share or lose a cache folder.

load ../helpers

tool() {
    rddfs-cache --cache-dir "$CACHE" "$@"
}

# Leaves the two partitions of a dataset in the disk cache, and no mount.
fill_cache() {
    seq 100000 >"$SOURCE/numbers"
    mount_rddfs
    script copy 'sc.textFile("numbers", 2)'
    cmp "$SOURCE/numbers" - <"$MNT/copy"
    unmount_rddfs
}

largest_entry() {
    find "$CACHE" -path '*/entries/*' -printf '%s %p\n' | sort -n | tail -1 | cut -d' ' -f2-
}

@test "a cache that was never made is empty, and looking does not make it" {
    for command in verify clear info; do
        run -0 rddfs-cache "$command"
    done
    assert_line "folder: $XDG_CACHE_HOME/rddfs"
    assert_line 'entries: 0'
    assert [ ! -e "$XDG_CACHE_HOME" ]
}

@test "wrong usage is one line and status 2" {
    for arguments in '' purge 'info clear' '--cache-dir' '--force clear' '--cache-dir= clear'; do
        # shellcheck disable=SC2086 # the words are separate arguments
        run -2 rddfs-cache $arguments
        assert_equal "${#lines[@]}" 1
    done
}

@test "a folder that others can write is refused" {
    chmod 777 "$CACHE"
    run -1 tool info
    assert_output --partial 'others can write'
}

@test "info gives the size that a mount reports" {
    fill_cache
    mount_rddfs
    run -0 tool info
    refute_line 'bytes: 0'
    assert_line "bytes: $(stat_of cache_disk_bytes)"
}

@test "verify removes a damaged entry, and only that is computed again" {
    fill_cache
    run -0 tool verify
    assert_line 'damaged: 0'

    printf x | dd of="$(largest_entry)" bs=1 seek=5000 conv=notrunc status=none
    run -1 tool verify
    assert_line 'damaged: 1'
    tool verify

    mount_rddfs
    cmp "$SOURCE/numbers" - <"$MNT/copy"
    assert_stat partitions_computed 1
}

@test "clear under a mount changes no answer and spares files that are not the cache's" {
    fill_cache
    echo mine >"$CACHE/keep"
    mount_rddfs
    tool clear
    assert_stat cache_disk_bytes 0

    cmp "$SOURCE/numbers" - <"$MNT/copy"
    assert_stat partitions_computed 1
    assert [ -s "$CACHE/keep" ]
}

@test "a mount that starts while the last is still writing computes nothing" {
    seq 3000000 >"$SOURCE/numbers"
    mount_rddfs
    script copy 'sc.textFile("numbers", 8)'
    cmp "$SOURCE/numbers" - <"$MNT/copy"

    mkdir next
    fusermount3 -u "$MNT"
    rddfs --ctl "$CTL" --cache-dir "$CACHE" "${TEST_OPTIONS[@]}" "$SOURCE" next 3>&-
    await_daemon
    cmp "$SOURCE/numbers" - <next/copy
    assert_equal "$(value_of partitions_computed next/sys/stats)" 0
}
