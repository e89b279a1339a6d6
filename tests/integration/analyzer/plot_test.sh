#!/bin/bash
# weft plot and weft summary on logs, plot on traces, and what it does when it cannot finish.
. tests/support/script.sh
. tests/support/gctrace.sh

log=$scratch/gc.log
listing() { (cd "$1" && echo *); }

# shellcheck disable=SC2016 # gnuplot would run this, if a log's text ever reached it
gc_log prefix='[pod/`touch${IFS}'"$scratch"'/ran`] ' >"$log"
gc_log prefix='[pod/b] ' live=30 cycles=10 forced=1 >>"$log"
"$weft" plot -o "$scratch/svg" "$log" >/dev/null
expect_equal 'assists.svg gc-cpu.svg heap.svg mmu.svg pauses.svg' "$(listing "$scratch/svg")"
grep -q 'Heap (MiB)' "$scratch/svg/heap.svg" || fail "the heap's axis has no unit"
grep -q 'runs laid end to end (s)' "$scratch/svg/heap.svg" || fail "the runs are not set apart"
"$weft" plot -o "$scratch/png" --format png --kind heap,mmu - <"$log" >/dev/null
expect_equal 'heap.png mmu.png' "$(listing "$scratch/png")"
expect_equal PNG "$(head -c 4 "$scratch/png/heap.png" | tail -c 3)"
"$weft" tune "$log" --what-if GOGC=70 --memory 1GiB --plot "$scratch/tune.svg" >/dev/null
grep -q 'GOGC=70' "$scratch/tune.svg" || fail "the what-if is not in the plot"
[ ! -e "$scratch/ran" ] || fail "text from the log was run"

"$weft" summary --json "$log" >"$scratch/summary.json"
expect_json "$scratch/summary.json" '.runs == 2 and .complete and .sched.steals == null and
    .goroutines.created == null and .sched.latency_ns.p99 == null and (.gc | .cycles == 70 and
    .forced == 10 and .stw_total_ns == 7000000 and .live_max_bytes == 104857600)'
"$weft" summary --json --from 21 --to 22 "$log" >"$scratch/summary.json"
expect_json "$scratch/summary.json" '.gc.cycles == 10'
"$weft" summary "$log" | grep -q 'pod/b' || fail "the summary does not name the runs"

# Ten times the cycles make no larger a plot.
for cycles in 3000 30000; do
    gc_log cycles=$cycles wobble=20 | "$weft" plot -o "$scratch/$cycles" - >/dev/null
done
[ "$(cat "$scratch"/30000/* | wc -c)" -lt $((2 * $(cat "$scratch"/3000/* | wc -c))) ] ||
    fail "the plots grew with the log"
gc_log cycles=1 assist=0 | "$weft" plot -o "$scratch/one" - >/dev/null

out=$scratch/none
expect_exit 2 'does not hold what the latency plot' "$weft" plot -o "$out" --kind heap,latency "$log"
expect_exit 2 "did you mean 'heap'" "$weft" plot -o "$out" --kind heep "$log"
expect_exit 2 'not a folder' "$weft" plot -o "$log" "$log"
expect_exit 2 'gnuplot is not on PATH; install' env PATH="$scratch" "$weft" plot -o "$out" "$log"
expect_exit 2 'cannot write.*free some space' bash -c 'ulimit -f 8; exec "$@"' - "$weft" plot -o "$out" "$log"
mkdir "$scratch/bin"
printf '#!/bin/sh\necho "unknown terminal" >&2; exit 1\n' >"$scratch/bin/gnuplot"
chmod +x "$scratch/bin/gnuplot"
expect_exit 2 'gnuplot failed: .*svg and pngcairo' env PATH="$scratch/bin" "$weft" plot -o "$out" "$log"
[ ! -e "$out" ] || fail "a failure left $(listing "$out")"

"$BUILD/tests/programs/build_trace" <tests/support/small.script >"$scratch/small.trace"
expect_equal 9 "$("$weft" plot -o "$scratch/traced" "$scratch/small.trace" | wc -l)"
printf 'procs 1\n' | "$BUILD/tests/programs/build_trace" >"$scratch/idle.trace"
expect_equal 9 "$("$weft" plot -o "$scratch/idle" "$scratch/idle.trace" | wc -l)"
"$weft" tune --json --what-if GOGC=50 --plot "$scratch/idle.svg" "$scratch/idle.trace" >"$scratch/idle.json"
expect_json "$scratch/idle.json" '.verdict == "too_little_data" and .what_if[0].cycles == 0'
