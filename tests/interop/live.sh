#!/usr/bin/env bash
# Go's tools read what a busy kvserver serves.
. tests/support/script.sh
. tests/support/live.sh
export PPROF_TMPDIR=$scratch no_proxy=127.0.0.1

start_loaded_kvserver

# expect_profile PAGE PATTERN [OPTION...]
expect_profile() {
    go tool pprof "${@:3}" "http://$address/debug/pprof/$1" >"$scratch/out" 2>"$scratch/err" ||
        fail "pprof could not read $1: $(cat "$scratch/err")"
    grep -Eq -- "$2" "$scratch/out" || fail "$1 lacks '$2': $(cat "$scratch/out")"
}

fetch -o "$scratch/trace" "http://$address/debug/pprof/trace?seconds=5" &
tracing=$!
expect_profile 'profile?seconds=3' serve_connection -top
expect_profile allocs 'struct entry' -tags
expect_profile 'heap?gc=1' table_add -top
expect_profile goroutine 'weft_accept' -top
expect_profile block 'weft_context_sleep' -top
expect_profile mutex 'Type: delay' -top
expect_profile threadcreate 'threads_want_spare|weft_' -top
wait "$tracing"
stop_loaded_kvserver

go tool trace -d=parsed "$scratch/trace" | grep -c ' StackSample ' >/dev/null ||
    fail "Go's parser refused the trace, or it has no CPU samples"
