#!/usr/bin/env bats
# What needs a real terminal: Tab completion, Ctrl-C and rddfs-top.

load ../helpers

setup() {
    make_folders
    mount_rddfs
}

teardown() {
    terminal kill-server 2>/dev/null || true
    clean_up
}

terminal() {
    LC_ALL=C.UTF-8 tmux -f /dev/null -S "$WORK/tmux" "$@" 3>&-
}

shows() {
    terminal capture-pane -p | grep -qE -- "$1"
}

# open_terminal SHELL [ARGUMENT...]
open_terminal() {
    terminal new-session -d -x 80 -y 24 env PS1='ready> ' HOME="$WORK" PATH="$PATH" "$@"
    eventually shows '^ready>'
}

type_line() {
    terminal send-keys -l "$1"
    terminal send-keys Enter
}

completes_lazily() {
    script numbers-a 'sc.parallelize([1], 1)'
    script numbers-b 'sc.parallelize([2], 1)'

    terminal send-keys 'wc mnt/num' Tab Tab Tab
    eventually shows 'numbers-a.rdd/.*numbers-b.rdd/'
    assert_stat partitions_computed 0

    terminal send-keys C-e C-u
    # shellcheck disable=SC2016 # typed as it is
    type_line '[ -s mnt/numbers-a ]; echo "status $?"'
    eventually shows '^status 0'
    assert_stat partitions_computed 1
}

# A dataset whose second partition, of two, never ends.
stuck_script() {
    script "$1" <<'END'
import time
sc.parallelize([0, 600], 2).map(lambda seconds: time.sleep(seconds))
END
}

@test "Tab completion in bash computes nothing, while a test at the prompt is right" {
    open_terminal bash --norc --noprofile
    completes_lazily
}

@test "Tab completion in zsh computes nothing, while a test at the prompt is right" {
    open_terminal zsh -f
    type_line 'autoload compinit; compinit -uD; echo loaded$?'
    eventually shows '^loaded0'
    completes_lazily
}

@test "Ctrl-C returns to the prompt and stops the work" {
    stuck_script stuck
    open_terminal bash --norc --noprofile

    type_line 'cat mnt/stuck'
    eventually stat_is partitions_computed 1
    terminal send-keys C-c
    # shellcheck disable=SC2016 # typed as it is
    type_line 'echo "status $?"'
    eventually shows '^status 130'
    eventually stat_is tasks_running 0
}

@test "rddfs-top follows a job from start to end, and q gives the terminal back" {
    stuck_script "日本"
    open_terminal bash --norc --noprofile
    # shellcheck disable=SC2016 # typed as it is
    type_line 'rddfs-top mnt; echo "status $?"'
    eventually shows '^Nothing is running'

    cat "mnt/日本" >/dev/null 3>&- &
    eventually shows '^日本 .*\[#*\.+\] +[0-9]+%'
    kill $!
    eventually shows '^Nothing is running'

    terminal resize-window -x 20 -y 5
    terminal send-keys q
    eventually shows '^status 0'
}

@test "rddfs-top --once shows a recent error, with its name as plain text" {
    script $'red\e[31m' 'sc.parallelize([0]).map(lambda n: 1 / n)'
    run ! cat mnt/red*m

    run -0 rddfs-top --once mnt
    assert_line --regexp '^red.+\[31m: .*ZeroDivisionError'
    refute_output --partial $'\e'
}
