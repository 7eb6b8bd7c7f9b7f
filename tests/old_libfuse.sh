#!/bin/bash
# Runs test files as tests/run.sh does, but with Ubuntu 22.04's libfuse, 3.10, from conda-forge.
#
# Only fs/ knows of libfuse, so the rest is taken from the ordinary build. OLD_LIBFUSE names an
# environment that has the library, to be used again; by default a temporary one is made.
set -euo pipefail

cd "$(dirname "$0")/.."
build=${RDDFS_BUILD:-build}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

prefix=${OLD_LIBFUSE:-$work/env}
[[ -d $prefix ]] || micromamba create -qy -p "$prefix" -c conda-forge libfuse=3.10

# The environment's other libraries must not take the place of the system's.
mkdir "$work/fuse" "$work/build"
cp -P "$prefix"/lib/libfuse3.so* "$work/fuse"
cp -a "$build"/{bin,lib} "$work/build"

read -ra libraries < <(pkg-config --libs "${PACKAGES:?make test-old-libfuse sets it}")
cc -O1 -Wall -Wextra -Werror -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread -Iengine \
    -isystem "$prefix/include/fuse3" fs/*.c "$build/obj/libengine.a" -Wl,--as-needed,--gc-sections \
    -L"$work/fuse" -Wl,-rpath,"$work/fuse" "${libraries[@]}" -lm -o "$work/build/bin/rddfs"
ldd "$work/build/bin/rddfs" | grep -F "$work/fuse/libfuse3"

RDDFS_BUILD=$work/build tests/run.sh "$@"
