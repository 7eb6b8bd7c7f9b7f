#!/usr/bin/env bats
# The README says what happens.

load helpers

transcript() {
    awk '/^```/ { inside = $0 == "```console"; next } inside' "$ROOT/README.md"
}

@test "the README's transcript prints what it shows" {
    require_fuse
    rmdir "$MNT"
    cp -R "$ROOT/examples" .
    transcript | sed -n 's/^[$>] //p' >commands
    run -0 timeout 60 bash -e commands 3>&-
    assert_output "$(transcript | grep -v '^[$>] ')"
}

@test "the README's links lead to files" {
    local links
    links=$(grep -o '](\([^)]*\))' "$ROOT/README.md" | tr -d ']()')
    assert [ -n "$links" ]
    for link in $links; do
        assert [ -e "$ROOT/$link" ]
    done
}
