# What the tests of followers share. Load it after the helpers.

FOLLOWERS=()

teardown() {
    ((${#FOLLOWERS[@]} == 0)) || kill -KILL "${FOLLOWERS[@]}" 2>/dev/null || true
    clean_up
}

# start OUTPUT COMMAND...: in the background, with its errors in OUTPUT.err.
start() {
    "${@:2}" >"$1" 2>"$1.err" </dev/null 3>&- &
    FOLLOWERS+=($!)
    disown
}

# follow_in_three_ways NAME
follow_in_three_ways() {
    start by_cat cat "$MNT/$1.rdd/follow"
    start by_descriptor tail -s 0.05 -n +1 -f "$MNT/$1"
    start by_name tail --sleep-interval=0.05 -F "$MNT/$1"
}

has() {
    [[ $(cat "$1" && echo .) == "$(printf '%b.' "$2")" ]]
}

# prints OUTPUT TEXT: comes to be all that it has printed, with printf's escapes.
prints() {
    eventually has "$@" || fail "$(cat "$1" "$1.err")"
}

all_print() {
    prints by_cat "$1" && prints by_descriptor "$1" && prints by_name "$1"
}
