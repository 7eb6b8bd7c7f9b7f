#!/bin/bash
# Runs test files as tests/run.sh does, but at the other end of what rddfs supports from Debian's:
# with the newest Python, libfuse and coreutils of conda-forge, and never as root.
#
# That Python has cloudpickle 3, where Debian's has version 2. It all happens in a copy of the
# checkout, which another user may not be able to read where it is. NEWEST_FOLDER names a place for
# all that, to be used again; by default it is temporary.
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
work=${NEWEST_FOLDER:-}
if [[ -z $work ]]; then
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
fi
chmod 755 "$work"

install_tools() {
    micromamba create -qy -p "$work/env" -c conda-forge python=3.15 libfuse3=3.18 'coreutils>=9.9' \
        pytest hypothesis numpy 'cloudpickle>=3'

    # The other libraries and commands stay the system's.
    mkdir "$work/lib" "$work/bin" "$work/home"
    cp -P "$work"/env/lib/libfuse3.so* "$work/lib"
    sed "s|^libdir=.*|libdir=$work/lib|" "$work/env/lib/pkgconfig/fuse3.pc" >"$work/lib/fuse3.pc"
    ln -s "$work"/env/bin/{cat,cp,head,tail,wc} "$work/bin"
}

# Only fs/ knows of libfuse, and only options.c of the default Python.
build_copy() {
    rm -rf "$work/checkout"
    mkdir -p "$work/checkout/build"
    find "$root" -mindepth 1 -maxdepth 1 ! -name build ! -name .git \
        -exec cp -a -t "$work/checkout" {} +
    cp -a "$root/${RDDFS_BUILD:-build}"/{obj,bin,lib} "$work/checkout/build"
    cd "$work/checkout"
    touch fs/*.c engine/options.c
    env -u MAKEFLAGS make -s -j"$(nproc)" --old-file=build/obj/flags WERROR=-Werror \
        DEFAULT_PYTHON="$work/env/bin/python" all
    "$work/env/bin/python" -m compileall -q build/lib/rddfs/{rddfs,pyspark}
}

# Many containers keep /dev/fuse from other users. Ours gets a node that only it and we can see.
# shellcheck disable=SC2016 # the inner shell expands these
as_nobody() {
    chown -R nobody "$work/checkout" "$work/home"
    unshare --mount sh -ec '
        mount -t tmpfs -o mode=755 none "$0"
        cp -a /dev/fuse "$0" && chown nobody "$0/fuse" && mount --bind "$0/fuse" /dev/fuse
        exec setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@"' \
        "$(mktemp -d -p "$work")" "$@"
}

[[ -d $work/env ]] || install_tools
export PKG_CONFIG_PATH=$work/lib LDFLAGS=-Wl,-rpath,$work/lib
build_copy

command=(env HOME="$work/home" PATH="$work/bin:/usr/bin:/bin:/usr/sbin:/sbin" RDDFS_BUILD=build
    PYTHON="$work/env/bin/python" tests/run.sh "$@")
if ((EUID == 0)); then
    as_nobody env USER=nobody LOGNAME=nobody "${command[@]}"
else
    "${command[@]}"
fi
