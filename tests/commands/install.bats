#!/usr/bin/env bats
# make install, uninstall and deb, and what they install besides the commands.

load ../helpers

# A copy of the checkout and its build, which a test may delete.
copy_checkout() {
    [[ -z ${RDDFS_SANITIZER:-} ]] || skip "this is not a build to install"
    mkdir -p checkout/build
    cp -a "$ROOT"/{Makefile,LICENSE,engine,fs,python,tools,man,docs,examples} checkout
    cp -a "$BUILD"/{obj,bin,lib} checkout/build
}

# use_prefix PREFIX: deletes the copy, and leaves only the installed commands on the path.
use_prefix() {
    rm -rf checkout
    PATH=$1/bin:${PATH//"$BUILD/bin:"/}
}

assert_main_job() {
    printf 'Error one\nInfo two\n' >"$SOURCE/log"
    mount_rddfs
    script errors 'sc.textFile("log").filter(lambda line: line.startswith("Error"))'
    assert_equal "$(cat "$MNT/errors")" 'Error one'

    script home 'import pyspark; pyspark.__file__'
    assert_equal "$(cat "$MNT/home")" "$1/lib/rddfs/pyspark/__init__.py"

    PYTHONPATH=$(echo "$1"/lib/python3*/*-packages) run -0 "${PYTHON:-/usr/bin/python3}" -c \
        'import rddfs; print(rddfs.context("mnt").rdd("errors").first())'
    assert_output 'Error one'
}

@test "the installed copy runs with the checkout deleted" {
    copy_checkout
    make -s -C checkout install PREFIX="$WORK/a prefix"
    use_prefix "$WORK/a prefix"
    assert_main_job "$WORK/a prefix"
}

@test "the package runs with the checkout deleted, and names what it needs" {
    copy_checkout
    make -s -C checkout deb
    run -0 dpkg-deb --field checkout/build/rddfs_*.deb Depends
    assert_output --regexp 'libfuse3.*python3-cloudpickle'

    dpkg-deb --extract checkout/build/rddfs_*.deb unpacked
    use_prefix "$WORK/unpacked/usr"
    assert_main_job "$WORK/unpacked/usr"
}

@test "install keeps within DESTDIR, with a page for each command, and uninstall undoes it" {
    copy_checkout
    make -s -C checkout install DESTDIR="$WORK/stage" PREFIX=/opt/rddfs
    for command in stage/opt/rddfs/bin/*; do
        assert [ -s "stage/opt/rddfs/share/man/man1/${command##*/}.1" ]
    done
    grep -q '^ExecStart=/opt/rddfs/bin/rddfs ' stage/opt/rddfs/lib/systemd/user/rddfs@.service
    run -1 grep -rlF -e "$WORK" -e @PREFIX@ stage

    make -s -C checkout uninstall DESTDIR="$WORK/stage" PREFIX=/opt/rddfs
    assert_equal "$(find stage ! -type d)" ''
}

@test "the helper for mount(8) passes our options on and drops fstab's own" {
    require_fuse
    sed "s|@PREFIX@|$BUILD|" "$ROOT/tools/package/mount.fuse.rddfs" >helper
    echo 'sc.range(3)' >"$CTL/three.py"

    sh helper "$SOURCE" "$MNT" -n \
        -o "rw,noauto,nofail,x-systemd.automount,ctl=$CTL,cache-dir=$CACHE,cache-disk=0" 3>&-
    assert_equal "$(cat "$MNT/three")" $'0\n1\n2'
}

# Runs its arguments on a machine of our own making, as far as they can tell: rddfs is installed
# under $WORK/usr with its helper in /sbin, and there is a user `reports` who may use FUSE.
with_user_reports() {
    mkdir -p etc dev home
    cp /etc/passwd etc
    echo "reports:x:4321:4321::$WORK/home:/bin/sh" >>etc/passwd
    echo user_allow_other >etc/fuse.conf
    chown 4321 home "$MNT"
    chmod 755 "$WORK"
    # shellcheck disable=SC2016 # the inner shell expands these
    timeout 60 unshare --mount bash -ec '
        mount -t overlay -o "lowerdir=$PWD/usr/sbin:/usr/sbin" none /usr/sbin
        mount --bind etc/passwd /etc/passwd
        mount --bind etc/fuse.conf /etc/fuse.conf
        mount -t tmpfs none dev
        cp -a /dev/fuse dev && chown reports dev/fuse && mount --bind dev/fuse /dev/fuse
        trap "umount -l mnt" EXIT
        eval "$1"' - "$1" 3>&-
}

# shellcheck disable=SC2016 # the inner shell expands these
@test "the manual's line of fstab mounts as its user, with or without a HOME" {
    require_fuse
    ((EUID == 0)) && unshare --mount true || skip "needs root"
    copy_checkout
    make -s -C checkout install PREFIX="$WORK/usr"
    grep '^/srv/logs /mnt ' "$ROOT/man/rddfs.1" |
        sed "s|/srv/logs /mnt|$SOURCE $MNT|; s|nofail|&,_netdev,x-systemd.requires=a.mount|" >fstab

    run -0 with_user_reports '
        for variable in NO_HOME=1 HOME=/root; do
            ! mountpoint -q mnt || umount mnt
            env -i "$variable" /bin/mount --fstab fstab --all
            echo "import os; print(os.getuid())" >"$(echo home/.local/share/rddfs/source-*)/uid.py"
            cat mnt/uid
        done'
    assert_output $'4321\n4321'
}

@test "the unit is valid, and its commands mount with no HOME and a short PATH" {
    require_fuse
    sed "s|@PREFIX@|$BUILD|" "$ROOT/tools/package/rddfs@.service" >rddfs@.service
    if command -v systemd-analyze >/dev/null; then
        run -0 systemd-analyze verify --man=no "$WORK/rddfs@a.service"
        refute_output --partial rddfs@
    fi

    sed -n "s|%f|$SOURCE|g; s/^ExecStart[a-zA-Z]*=-\?//p" rddfs@.service >commands
    env -i PATH=/usr/bin RDDFS_OPTIONS="--ctl $CTL --cache-dir $CACHE" sh -e commands 3>&-
    echo 'sc.range(1).pipe("cat")' >"$CTL/zero.py"
    assert_equal "$(cat "$SOURCE.rddfs/zero")" 0
}

@test "make without the libraries says how to get them" {
    run -2 env PKG_CONFIG_LIBDIR=/nonexistent make -s -C "$ROOT" BUILD="$WORK/build"
    assert_line --index 0 --partial tools/setup.sh
}

# complete_in_bash WORD...: what bash offers for the last word.
complete_in_bash() {
    # shellcheck source=../../tools/package/completion.bash
    source "$ROOT/tools/package/completion.bash"
    _rddfs "$1" "${*: -1}" "${*: -2:1}"
    echo "${COMPREPLY[*]}"
}

@test "bash completes options and commands" {
    assert_equal "$(complete_in_bash rddfs --cache-)" '--cache-dir --cache-disk --cache-memory'
    assert_equal "$(complete_in_bash rddfs-cache v)" verify
    assert_equal "$(complete_in_bash rddfs-cat --format j)" 'jsonl json'

    compopt() { :; }
    touch "$CTL"/{report.csv.py,requests.rdd.sh,_rest.py}
    assert_equal "$(COMP_LINE="rddfs-cat --ctl ctl " complete_in_bash rddfs-cat --ctl ctl '')" \
        'report.csv requests'
}

@test "zsh completes every option that a command's help lists" {
    local command option

    for command in "$BUILD"/bin/*; do
        # A stand-in for _arguments prints what the real one would be told.
        # shellcheck disable=SC2016 # zsh expands these
        run -0 zsh -fc '_arguments() { print -rl -- "$@" }; service=$1; source $2' \
            zsh "${command##*/}" "$ROOT/tools/package/completion.zsh"
        for option in $("$command" --help | grep -oE -- '--[a-z][a-z-]+'); do
            assert_output --regexp "${option}=?\["
        done
    done
}
