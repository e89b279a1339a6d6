#!/usr/bin/env bash
# Go's parser accepts what weft records, and agrees on the figures.
. tests/support/script.sh
. tests/support/recording.sh

parser=$(go tool -n trace)
out=$scratch/out.trace

parse() {
    zstd -dc "$1" | "$parser" -d=parsed /dev/stdin
}

agrees() {
    parse "$1" | tests/interop/go-oracle >"$scratch/wanted.json"
    tests/support/compare-figures "$weft" "$1" "$scratch/wanted.json"
}

"$weft" record -o "$out" -- "$BUILD/samples/cache" >/dev/null
agrees "$out"

for procs in 1 2 16; do
    export GOMAXPROCS=$procs
    "$weft" record -o "$out" -- "$traced" load 100
    agrees "$out"
    "$traced" twice "$scratch/a.trace" "$scratch/b.trace"
    parse "$scratch/b.trace" >/dev/null
    for stress in sched chan; do
        "$weft" record -o "$out" -- "$BUILD/tests/stress/${stress}_test" >/dev/null
        agrees "$out"
    done
done
unset GOMAXPROCS

record_through_a_stall "$out"
parse "$out" >/dev/null

mkdir "$scratch/many"
"$traced" snapshots 5 "$scratch/many"
for snapshot in "$scratch"/many/*; do
    parse "$snapshot" >/dev/null
done
