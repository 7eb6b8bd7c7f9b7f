#!/usr/bin/env bats
# The rddfs command: its options, its complaints, and how a mount starts and ends.

load ../helpers

# refused STATUS TEXT ARGUMENT...: rddfs must fail with one line on standard error.
refused() {
    run --separate-stderr timeout 10 rddfs "${@:3}"
    assert_failure "$1"
    assert_output ""
    # shellcheck disable=SC2154 # set by run
    assert_equal "${#stderr_lines[@]}" 1
    assert_regex "${stderr_lines[0]}" "^rddfs: .*$2"
}

require_mount_namespace() {
    require_fuse
    unshare --mount true || skip "needs the right to mount"
}

# after_dead_mount TYPE COMMAND: runs the command where mnt is a mount without a daemon.
after_dead_mount() {
    unshare --mount bash -c "
        mount -i -t $1 -o fd=5,rootmode=40000,user_id=0,group_id=0 dead mnt 5<>/dev/fuse && $2"
}

@test "--help and --version succeed" {
    run -0 rddfs --help
    assert_line --partial -- "--exact-sizes"
    assert_line --partial -- "--cache-memory SIZE"
    run -0 rddfs --version
    assert_output --regexp '^rddfs [0-9]+\.[0-9]+\.[0-9]+$'
}

@test "wrong usage is one line and status 2" {
    refused 2 "SOURCE and MOUNTPOINT"
    refused 2 "SOURCE and MOUNTPOINT" source mnt extra
    refused 2 "no option --colour" --colour source mnt
    refused 2 "no option -x" -xf source mnt
    refused 2 "--ctl needs a value" source mnt --ctl
    refused 2 "--ctl needs a value" --ctl= source mnt
    refused 2 "--workers" --workers many source mnt
    refused 2 "--cache-memory" -o cache-memory=lots source mnt
    refused 2 "--no-native takes no value" -o no-native=1 source mnt
    refused 2 "colour" -o colour=red source mnt
    refused 2 "default_permissions" -o default_permissions source mnt
    assert [ ! -e "$XDG_CACHE_HOME" ]
}

@test "a wrong folder is one line that says what to do" {
    touch file
    mkdir source/inner
    refused 1 "nowhere: No such file" nowhere mnt
    refused 1 "give its folder" file mnt
    refused 1 "mkdir -p nowhere" source nowhere
    refused 1 'mkdir -p two\\nlines' source $'two\nlines'
    refused 1 "empty folder" source file
    refused 1 "would hide SOURCE" source source
    refused 1 "would hide SOURCE" source/inner source
    refused 1 "would hide the --ctl" --ctl mnt/scripts source mnt
    refused 1 "would hide the --cache-dir" --cache-dir mnt/cache source mnt
    refused 1 "inside the --ctl" --ctl . source mnt
    refused 1 "another --ctl" --ctl file source mnt
    assert_equal "$(ls -A mnt)" ""
}

@test "an error in the daemon's start reaches the caller, and nothing is mounted" {
    require_fuse
    chmod 777 cache
    refused 1 "cache" --cache-dir cache source mnt
    refused 1 "[Pp]ython" --python /bin/false source mnt
    assert is_unmounted
}

@test "a busy mountpoint is refused, and the mount on it lives on" {
    mount_rddfs
    refused 1 "already mounted.*fusermount3 -u mnt" source mnt
    assert [ -d mnt/ctl ]
}

@test "another filesystem's dead mount is named, with the command that removes it" {
    require_mount_namespace
    run -1 after_dead_mount fuse.other 'rddfs source mnt'
    assert_output "rddfs: a dead mount is in the way; remove it with: fusermount3 -uz mnt"
}

@test "a dead rddfs mount is replaced" {
    require_mount_namespace
    run -0 after_dead_mount fuse.rddfs 'rddfs source mnt/ && ls mnt && umount mnt && ls mnt'
    assert_output $'ctl\nin\nsys'
    flock --timeout 10 mnt true
}

@test "a missing /dev/fuse is explained" {
    require_mount_namespace
    run -1 unshare --mount sh -c '
        mount -t tmpfs none /dev && mknod -m 666 /dev/null c 1 3 && exec rddfs source mnt'
    assert_output --regexp "^rddfs: there is no /dev/fuse; run modprobe fuse"
}

@test "the command returns with the mount usable, and holds none of its caller's pipes" {
    require_fuse
    run -0 timeout 10 bash -c 'rddfs source mnt 2>&1 7>&1 | cat'
    assert_output ""
    script numbers 'sc.parallelize([1, 2])'
    assert_equal "$(cat mnt/numbers)" $'1\n2'
    assert_equal "$(findmnt -n -o FSTYPE,SOURCE mnt)" "fuse.rddfs $SOURCE"
    fusermount3 -u mnt
    flock --timeout 10 mnt true
}

@test "each SOURCE has a private folder of scripts, whatever path names it" {
    require_fuse
    mkdir -p other/source
    ln -s source alias
    rddfs source mnt
    script kept '"here"'
    fusermount3 -u mnt

    rddfs other/source mnt
    assert_equal "$(ls mnt/ctl)" ""
    fusermount3 -u mnt

    rddfs "$WORK/alias/" mnt
    assert_equal "$(cat mnt/kept)" here
    assert_equal "$(stat -c %a "$XDG_DATA_HOME"/rddfs/source-*)" $'700\n700'
    fusermount3 -u mnt
    flock --timeout 10 mnt true
}

@test "mount -t fuse.rddfs and fstab pass options through -o" {
    require_fuse
    ((EUID == 0)) || skip "needs root"
    mkdir "my, logs"
    printf '%s %s fuse.rddfs %s 0 0\n' "$WORK/my,\\040logs" "$MNT" \
        "noauto,nofail,noatime,ctl=$CTL,cache_dir=$CACHE,cache-memory=3M,exact-sizes" >fstab
    # mount(8) gives its helpers no PATH, so we run the helper with what it would pass.
    mount.fuse3 "$WORK/my, logs" "$MNT" -t fuse.rddfs \
        -o "rw,$(findmnt -n --tab-file fstab -o OPTIONS)"

    script word '"fstab"'
    assert_equal "$(du -b mnt/word | cut -f1)" 6
    assert_stat cache_memory_limit $((3 << 20))
    assert [ -f "$CTL/word.py" ]
    umount mnt
    flock --timeout 10 mnt true
}

@test "a mount inside SOURCE leaves itself, ctl and the cache out of in/ and of globs" {
    SOURCE=$WORK
    rmdir source
    mkdir logs
    echo one >logs/a.log
    ln -s mnt into-mount
    mount_rddfs
    echo two >mnt/ctl/b.log
    script all 'sc.textFile("**/*.log").filter(lambda line: line in ("one", "two"))'

    run -0 ls mnt/in
    assert_line logs
    refute_line --regexp '^(mnt|ctl|cache|into-mount)'
    assert [ ! -e mnt/in/mnt ]
    assert_equal "$(cat mnt/all)" one
}
