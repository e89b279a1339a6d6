#!/usr/bin/env bash
# Go's own parser must accept a trace of every sample.
. tests/support/script.sh
. tests/support/kvserver.sh

# Leaves Go's reading of the events in $scratch/events.
expect_go_accepts() {
    zstd -dcq "$scratch/trace" >"$scratch/go.trace"
    go tool trace -d=parsed "$scratch/go.trace" >"$scratch/events" 2>"$scratch/err" ||
        fail "Go refused a trace of $1: $(cat "$scratch/err")"
    grep -q StateTransition "$scratch/events" || fail "Go found no events in a trace of $1"
}

record() {
    expect_exit 0 '' "$weft" record -o "$scratch/trace" -- "$BUILD/samples/$1" "${@:2}"
    expect_go_accepts "$*"
}

record_kvserver() {
    start_kvserver "$weft" record -o "$scratch/trace" --
    redis-benchmark -p "$port" -q -n 2000 -d 4000 -t set,get >/dev/null
    kill -TERM "$server" # which record passes on
    wait "$server"
    expect_go_accepts kvserver
    grep -A8 'Running->Waiting Reason="network"' "$scratch/events" >"$scratch/waits"
    grep -q serve_connection "$scratch/waits" || fail "no connection is seen to wait on the network"
}

for folder in samples/*/; do
    case $(basename "$folder") in
    kvserver) record_kvserver ;;
    models) for model in 1:1 N:1 M:N; do record models $model; done ;;
    pool) record pool --jobs 50 ;;
    *) record "$(basename "$folder")" ;;
    esac
done
