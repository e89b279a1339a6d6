# shellcheck shell=bash
# Sourced by test scripts, which run from the top of the tree. Gives them $weft, a $scratch folder
# that is removed at exit, and assertions.
set -euo pipefail

BUILD=${BUILD:-$PWD/build}
# shellcheck disable=SC2034 # for the scripts that source this file
weft=$BUILD/bin/weft
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null || true; rm -rf "$scratch"' EXIT

fail() {
    echo "${BASH_SOURCE[-1]}:${BASH_LINENO[-2]}: $*" >&2
    exit 1
}

# expect_equal WANTED GOT
expect_equal() {
    [ "$1" = "$2" ] || fail "wanted '$1', got '$2'"
}

# expect_json FILE FILTER: the jq filter gives true.
expect_json() {
    jq -e "$2" "$1" >/dev/null || fail "not true of $1: $2"$'\n'"$(head -c 4000 "$1")"
}

# expect_exit STATUS PATTERN COMMAND...: it exits so, and its standard error matches the pattern.
# Leaves its output in $scratch/out and $scratch/err.
expect_exit() {
    local wanted=$1 pattern=$2 status=0
    shift 2
    "$@" >"$scratch/out" 2>"$scratch/err" || status=$?
    [ "$status" -eq "$wanted" ] || fail "'$*' exited $status, not $wanted: $(cat "$scratch/err")"
    [ -z "$pattern" ] || grep -Eq -- "$pattern" "$scratch/err" ||
        fail "'$*' did not say '$pattern': $(cat "$scratch/err")"
}
