#!/bin/bash
# Installs the Debian or Ubuntu packages that are missing for some purposes, or only lists them: all
# with --list, and those that it would install with --missing.
#
#   tools/setup.sh [--list|--missing] [build|test|lint|fuzz|arm|java|package|wheel]...   The default is build.
set -euo pipefail

declare -A packages_for=(
    [build]="gcc make libc6-dev pkg-config fuse3 libfuse3-dev libxxhash-dev liblz4-dev
        libarchive-dev libisal-dev libpcre2-dev nettle-dev libncurses-dev python3-dev
        libzstd-dev libsnappy-dev python3-cloudpickle"
    [test]="valgrind bats bats-assert bats-support libcmocka-dev python3-pytest python3-hypothesis
        python3-ipykernel python3-jupyter-client
        python3-numpy python3-venv bash-completion bzip2 dpkg-dev entr git graphviz inotify-tools
        jq less logrotate procps ripgrep rsync rust-coreutils tmux vim xz-utils zsh zstd"
    [lint]="clang-format clang-tidy flake8 mandoc mypy shellcheck"
    [fuzz]="clang libclang-rt-dev"
    [arm]="gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
    [java]="openjdk-17-jre-headless"
    [package]="dpkg-dev"
    [wheel]="mypy python3-pip python3-setuptools python3-venv python3-wheel"
)

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
        exit 1
    fi
}

listing=
if [[ ${1:-} == --list || ${1:-} == --missing ]]; then
    listing=$1
    shift
fi

wanted=()
for purpose in "${@:-build}"; do
    if [[ -z ${packages_for[$purpose]:-} ]]; then
        echo "usage: $0 [--list|--missing] [PURPOSE]..., where the purposes are: ${!packages_for[*]}" >&2
        exit 2
    fi
    read -ra names <<<"${packages_for[$purpose]//$'\n'/ }"
    wanted+=("${names[@]}")
done

if [[ $listing == --list ]]; then
    echo "${wanted[*]}"
    exit
fi
if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    echo "There is no apt here, so install the equivalents of these yourself: ${wanted[*]}" >&2
    exit
fi

missing=()
for name in "${wanted[@]}"; do
    is_installed "$name" || missing+=("$name")
done
((${#missing[@]})) || exit 0
if [[ $listing ]]; then
    echo "${missing[*]}"
    exit
fi

echo "Installing missing packages with apt-get: ${missing[*]}"
as_root apt-get update -qq || echo "Carrying on with the package lists that are here." >&2
as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends -o Dpkg::Use-Pty=0 "${missing[@]}" >/dev/null
