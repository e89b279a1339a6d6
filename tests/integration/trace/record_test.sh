#!/usr/bin/env bash
# `weft record -- PROGRAM`: wrappers, statuses, crashes and bad input.
. tests/support/script.sh
. tests/support/recording.sh

out=$scratch/out.trace
export ASAN_OPTIONS=handle_segv=0:handle_abort=0
ulimit -c 0

expect_exit 0 'wrote .* events over' "$weft" record -o "$out" -- "$traced" load 60
expect_summary "$out" '.program == "traced" and .lost_events == 0 and (.recovered | not)'
expect_equal 600 "$(stat -c %a "$out")"

# shellcheck disable=SC2016 # for the inner shell
expect_exit 0 wrote "$weft" record -o "$out" -- sh -c 'env A=1 "$0" die return; true' "$traced"
expect_logged "$out" 'last words'
# shellcheck disable=SC2016
expect_exit 0 wrote "$weft" record -o "$out" -- sh -c '"$0" slow 3 & until grep -qs memfd:weft /proc/$!/maps; do :; done' "$traced"
expect_summary "$out" '.annotations.tasks == 3'
"$weft" record -o - -- "$traced" die return 2>/dev/null | cat >"$out"
expect_logged "$out" 'last words'

for ring in 0 1MiB; do
    for ending in segfault:139 abort:134 overflow:2 deadlock:2 kill:137 7:7; do
        rm "$out"
        expect_exit "${ending#*:}" wrote "$weft" record -o "$out" --ring $ring -- "$traced" die "${ending%:*}"
        expect_summary "$out" true
        expect_logged "$out" 'last words'
        grep -q 'GO_CREATE .*new_stack="park (traced.c' "$scratch/dump" || fail "no symbols"
    done
done
[ ! -e "$out.ring" ] || fail "the ring's file was left behind"

# A signal to record reaches the program.
"$weft" record -o "$out" -- "$traced" markers "$scratch/marks" 2>/dev/null &
await has_marker "$scratch/marks"
kill -TERM $!
expect_exit 143 '' wait $!
expect_logged "$out" "$(marker_field "$scratch/marks" 1)"

# A terminal that hangs up tells only the leader of its session, which here is record.
rm "$out"
script -qec "exec '$weft' record -o '$out' -- '$traced' markers '$scratch/on-terminal'" /dev/null \
    </dev/null >/dev/null &
await has_marker "$scratch/on-terminal"
kill -KILL $!
expect_exit 137 '' wait $!
await test -e "$out"
expect_logged "$out" "$(marker_field "$scratch/on-terminal" 1)"

# A trace that cannot take its name is not thrown away.
expect_exit 2 'the trace is in .*taken.*partial' "$weft" record -o "$scratch/taken" -- \
    "$traced" closing "mkdir '$scratch/taken'"
expect_summary "$scratch"/taken.*.partial true
rm "$scratch"/taken.*.partial

expect_exit 0 wrote "$weft" record -o "$out" -- "$traced" children "$traced"
expect_events "$out" 'map(select(.event == "LOG").message) == ["parent"]'

echo earlier >"$out"
expect_exit 2 'true does not appear to use weft' "$weft" record -o "$out" -- true
expect_exit 3 'does not appear to use weft' "$weft" record -o "$out" -- sh -c 'exit 3'
expect_exit 2 'cannot run /no/such' "$weft" record -o "$out" -- /no/such
expect_exit 2 "'12' is not a size" "$weft" record -o "$out" --ring 12 -- "$traced" die return
expect_exit 2 "'task=5' is not a trigger" "$weft" record -o "$out" --ring 1M --triggers task=5 -- true
expect_exit 2 'add --ring' "$weft" record -o "$out" --triggers task=5ms -- true
expect_exit 2 'needs a program' "$weft" record -o "$out" --
expect_equal earlier "$(cat "$out")"
expect_exit 2 'cannot write /no/such/x.*check the path' "$weft" record -o /no/such/x -- true
expect_exit 2 'cannot write .*name a file' "$weft" record -o "$scratch" -- true
expect_exit 2 'No space left' "$weft" record -o /dev/full -- "$traced" die return
cp "$traced" "$scratch/program"
expect_exit 2 'would be overwritten' "$weft" record -o "$scratch/program" -- "$scratch/program"
expect_equal '' "$(find "$scratch" -name '*.partial' -o -name '*.ring')"
