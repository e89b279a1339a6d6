#!/usr/bin/env bash
# Fresh traces of a Go program give the figures of Go's own parser, and Go's tools open what we
# write. RECORDERS may list other `go` commands to record with, such as those of older versions.
source tests/support/script.sh
trace=$scratch/trace

parse() { go tool trace -d=parsed "$1"; }

agrees() {
    parse "$trace" | tests/interop/go-oracle >"$scratch/wanted"
    tests/support/compare-figures "$weft" "$trace" "$scratch/wanted"
}

for recorder in ${RECORDERS:-} go; do
    (cd tests/interop/traced && "$recorder" build -buildvcs=false -o "$scratch/traced" .)
    GODEBUG=traceallocfree=1 GOMAXPROCS=2 "$scratch/traced" -o "$trace" -for 50ms
    agrees
    GOMAXPROCS=16 "$scratch/traced" -o "$trace"
    agrees
done

"$weft" summary --json "$trace" >"$scratch/json"
expect_json "$scratch/json" '.gc.forced == 1 and .annotations.tasks == .annotations.logs'

for kind in sched sync contention net syscall assist stw preempt steal cpu wall goroutine; do
    "$weft" pprof --kind $kind -o "$scratch/$kind" "$trace" 2>/dev/null
    expect_exit 0 '' go tool pprof -top "$scratch/$kind"
    [ ! -s "$scratch/err" ] || fail "pprof warns of $kind: $(cat "$scratch/err")"
done
top() { go tool pprof -top "$@" | awk '/flat%/ { getline; print $1, $NF }'; }
[[ $(top "$scratch/sync") == *chanrecv* ]] || fail "the idle workers are not in the sync profile"
[[ $(top "$scratch/contention") == *Mutex* ]] || fail "the mutex does not lead the contention"
[[ $(top -tagfocus task=request -tagignore reason=runn "$scratch/wall") == *Mutex* ]] ||
    fail "the labels do not pick out the requests"
expect_equal "500 runtime.chanrecv1" "$(top -tagfocus group=main.idle "$scratch/goroutine")"

"$weft" export --format go --from 1.1s -o "$scratch/excerpt" "$trace"
parse "$scratch/excerpt" >/dev/null
head -c -100 "$trace" | "$weft" export --format go -o "$scratch/excerpt" - 2>/dev/null ||
    [ "$(parse "$trace" | grep -c ' Sync ')" -le 2 ] || fail "no export of a cut trace"
parse "$scratch/excerpt" >/dev/null
