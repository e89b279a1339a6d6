#!/usr/bin/env bash
# Traces that a program starts itself, their stacks, and annotations.
. tests/support/script.sh
. tests/support/recording.sh

a=$scratch/a.trace b=$scratch/b.trace

"$traced" twice "$a" "$b"
for trace in "$a" "$b"; do
    expect_summary "$trace" '.goroutines.alive_at_start >= 14 and .lost_events == 0'
    expect_logged "$trace" "$trace"
done

# Beside record, each gets its own.
"$weft" record -o "$scratch/all.trace" -- "$traced" twice "$a" "$b" 2>/dev/null
expect_events "$b" "map(select(.category == \"marker\").message) == [\"$b\"]"
expect_logged "$scratch/all.trace" "$a"

# One that is never stopped is finished as the program ends.
for ending in return:0 5:5 deadlock:2; do
    rm "$a"
    expect_exit "${ending#*:}" '' "$traced" die "${ending%:*}" "$a"
    expect_logged "$a" 'last words'
done
expect_exit 0 'No space left' "$traced" die return /dev/full

"$traced" around "$a"
expect_events "$a" '
    def all_of(name): map(select(.event == name));
    (all_of("TASK_BEGIN") | map([.task, .parent, .name])) == [[1, 0, "outer"], [2, 1, "inner"]] and
    (all_of("TASK_END") | map(.task)) == [2, 1] and
    (all_of("TASK_SPAN") | map(.task) | unique) == [1, 2] and
    (all_of("REGION_END") | map(.name)) == ["second", "first"] and
    (all_of("LOG") | map([.task, (.message // "" | length)])) == [[1, 1023], [2, 0]] and
    (all_of("LOG")[0].stack[0] | startswith("weft_logf "))'

record_through_a_stall "$a"
"$weft" summary --json "$a" >"$scratch/summary.json" 2>/dev/null
expect_json "$scratch/summary.json" '.lost_events > 0 and .dropped_bytes == 0'

GOMAXPROCS=1 "$weft" record -o "$a" -- "$BUILD/tests/programs/plain_stacks" 2>/dev/null
expect_events "$a" '
    def stacks(test): map(select(test).stack | map(sub(" .*"; "")) | join(" ")) | unique;
    stacks(.event == "GO_BLOCK" and .reason == "chan receive" and .goroutine != 1) -
        ["weft_chan_recv inlined inner by_left leaver",
         "weft_chan_recv inlined inner by_left receiver",
         "weft_chan_recv inlined inner by_right receiver",
         "weft_chan_recv inlined inner with_array receiver"] == [] and
    (stacks(.event == "GO_BLOCK" and .reason == "chan receive") | length >= 3) and
    (stacks(.event == "PREEMPT") | any(endswith("in_libc")) and all(test("(in_libc|start|receiver|leaver)$")))'
