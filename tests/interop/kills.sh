#!/usr/bin/env bash
# SIGKILL at a random moment leaves a trace that Go's parser accepts and that holds the last marker.
# KILLS=200 runs more rounds, and LONGEST_MS lets the program live longer.
. tests/support/script.sh
. tests/support/recording.sh

parser=$(go tool -n trace)
out=$scratch/out.trace marks=$scratch/marks
RANDOM=${WEFT_TEST_SEED:-1}
procs=(1 2 2 16)

for ((round = 0; round < ${KILLS:-12}; round++)); do
    rm -f "$marks" "$scratch"/*.trace
    ring=$((round % 2 * 32))MiB
    GOMAXPROCS=${procs[RANDOM % 4]} "$weft" record -o "$out" --ring $ring -- "$traced" markers "$marks" 2>/dev/null &
    await has_marker "$marks"
    program=$(marker_field "$marks" 0)
    sleep "0.$(printf %04d $((RANDOM % ${LONGEST_MS:-15} * 10)))"
    # A snapshot ends a generation, so that the kill may land in the middle of that.
    [ $ring = 0MiB ] || kill -USR2 "$program"
    for ((spin = RANDOM % 300; spin > 0; spin--)); do :; done
    kill -KILL "$program"
    expect_exit 137 '' wait $!
    zstd -dc "$out" | "$parser" -d=parsed /dev/stdin >"$scratch/parsed" || fail "round $round"
    marker=$(marker_field "$marks" 1)
    grep -q "Category=\"marker\" Message=\"$marker\"" "$scratch/parsed" ||
        fail "round $round lost marker $marker"
done
