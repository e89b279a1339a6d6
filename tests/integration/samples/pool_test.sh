#!/usr/bin/env bash
. tests/support/script.sh

pool=$BUILD/samples/pool

expect_exit 0 '' "$pool" --jobs 100 --workers 5
expect_equal '100 of 100 jobs finished, 78498 primes found' "$(cat "$scratch/out")"

expect_exit 1 '^pool: job 7: fetch: Input/output error$' "$pool" --jobs 1000000 --fail-at 7
expect_exit 1 '^pool: deadline exceeded$' "$pool" --jobs 1000000 --timeout-ms 20
expect_exit 2 '^usage' "$pool" --workers 0

"$pool" --jobs 1000000 >"$scratch/out" 2>"$scratch/err" &
# Bit 15 of the mask of signals that it catches is SIGTERM.
until (("0x$(awk '/^SigCgt/ { print $2 }' "/proc/$!/status")" & 1 << 14)) &&
    [ "$(cat "/proc/$!/comm")" = pool ]; do
    sleep 0.01
done
kill -TERM $!
status=0
wait $! || status=$?
expect_equal '1 pool: received SIGTERM: canceled' "$status $(cat "$scratch/err")"

# An errgroup's goroutines go by the names of the program's functions.
expect_exit 0 '' "$weft" record -o "$scratch/trace" -- "$pool" --jobs 10 --workers 5
"$weft" goroutines --json "$scratch/trace" >"$scratch/groups"
expect_json "$scratch/groups" '.groups[] | select(.function == "work") | .count == 5'
