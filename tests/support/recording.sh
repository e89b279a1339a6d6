# shellcheck shell=bash
# For the tests of recording. Source it after script.sh.
# shellcheck disable=SC2154 # $weft and $scratch come from there

# shellcheck disable=SC2034 # for the scripts that source this file
traced=$BUILD/tests/programs/traced

# expect_summary TRACE FILTER: it is whole, and the jq filter is true of its summary.
expect_summary() {
    "$weft" summary --json "$1" >"$scratch/summary.json"
    expect_json "$scratch/summary.json" ".complete and ($2)"
}

# expect_events TRACE FILTER: the jq filter is true of the array of its events.
expect_events() {
    "$weft" dump --json --stacks "$1" | jq -s . >"$scratch/events.json"
    expect_json "$scratch/events.json" "$2"
}

# expect_logged TRACE MESSAGE
expect_logged() {
    "$weft" dump "$1" >"$scratch/dump"
    grep -qF "message=\"$2\"" "$scratch/dump" || fail "$1 does not log '$2'"
}

# await COMMAND...: until it succeeds. The test runner ends a wait that never does.
await() {
    until "$@"; do sleep 0.005; done
}

# marker_field FILE INDEX: the pid (0) or the last marker (1) of `traced markers FILE`.
marker_field() {
    od -An -tu8 -j $((8 * $2)) -N8 "$1" 2>/dev/null | tr -d ' '
}

has_marker() {
    local marker
    marker=$(marker_field "$1" 1) && [ "${marker:-0}" -gt 0 ]
}

is_gone() {
    ! grep -qs '^Threads:.[^1]\|^State:.[^Z]' "/proc/$1/status"
}

# record_through_a_stall TRACE: a trace whose reader stalled until the ring had been overwritten.
# shellcheck disable=SC2094 # they are named pipes
record_through_a_stall() {
    mkfifo "$scratch/go-on" "$scratch/said"
    "$traced" stall 400000 <"$scratch/go-on" 2>"$scratch/said" | {
        exec 3>"$scratch/go-on" 4<"$scratch/said"
        read -r <&4
        exec 3>&-
        cat >"$1"
    }
    rm "$scratch/go-on" "$scratch/said"
}
