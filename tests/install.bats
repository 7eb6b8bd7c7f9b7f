#!/usr/bin/env bats
# make install, uninstall and deb, and what they install besides the commands.

load helpers

# A copy of the checkout and its build, which a test may delete.
copy_checkout() {
    [[ -z ${RDDFS_SANITIZER:-} ]] || skip "this is not a build to install"
    mkdir -p checkout/build
    cp -a "$ROOT"/{Makefile,LICENSE,engine,fs,tools,man,docs,examples} checkout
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

@test "make without the libraries says how to get them" {
    run -2 env PKG_CONFIG_LIBDIR=/nonexistent make -s -C "$ROOT" BUILD="$WORK/build"
    assert_line --index 0 --partial tools/setup.sh
}

# complete_in_bash WORD...: what bash offers for the last word.
complete_in_bash() {
    # shellcheck source=../tools/package/completion.bash
    source "$ROOT/tools/package/completion.bash"
    _rddfs "$1" "${*: -1}" "${*: -2:1}"
    echo "${COMPREPLY[*]}"
}

@test "bash completes options and commands" {
    assert_equal "$(complete_in_bash rddfs --cache-)" '--cache-dir --cache-disk --cache-memory'
    assert_equal "$(complete_in_bash rddfs-cache v)" verify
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
