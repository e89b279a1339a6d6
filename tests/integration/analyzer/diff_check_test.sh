#!/usr/bin/env bash
# diff tells a change from noise, and check never passes on what it could not see.
source tests/support/script.sh
source tests/support/service.sh
cd "$scratch"

# waiting NAME MICROSECONDS [REQUESTS]: every request waits that long for a lock.
waiting() {
    wait=$2 service "$1" always_waits "${3:-30}"
}
always_waits() {
    took=${wait:?}
    behind_lock
}

# expect_diff FILTER ARGUMENT...
expect_diff() {
    "$weft" diff --json "${@:2}" >diff.json
    expect_json diff.json "$1"
}
contention='(.changes[] | select(.name == "contention"))'

for wait in 2000 2100 2200 3000 3100 3200 5000 60000; do
    waiting $wait $wait
done
waiting longer 2000 90

expect_diff "$contention | .judgement == \"likely worse\" and .after.mean == 60000000 and
    .sites[0].function == \"main.handle\"" 2000 60000
expect_diff "$contention.judgement == \"cannot tell\" and (.caveat | test(\"one recording\"))" 2000 3000
expect_diff "$contention.judgement == \"worse\" and .caveat == null" 2000 2100 2200 -- 3000 3100 3200
expect_diff "$contention.judgement == \"better\"" 3000 3100 3200 -- 2000 2100 2200
expect_diff "$contention.judgement == \"noise\"" 2000 2100 3200 -- 2200 3000 5000
expect_diff '.scaled_by == "unit" and all(.changes[]; .judgement == "negligible")' 2000 longer
expect_diff '.scaled_by == "second"' --per-second 2000 longer
expect_diff '.verdict | test("Not enough to tell")' --to 150ms 2000 60000
expect_exit 0 '' "$weft" diff 2000 2100 2200 -- 3000 3100 3200
grep -q 'contention rose from 2.10 ms to 3.10 ms' <(tr '\n' ' ' <out) || fail "$(cat out)"
expect_exit 2 'two sides' "$weft" diff 2000 2100 2200
expect_exit 2 'two sides' "$weft" diff 2000 --
expect_exit 2 'missing' "$weft" diff 2000 missing
expect_exit 2 "unit 'nope'" "$weft" diff --unit nope 2000 2100

expect_exit 0 '' "$weft" check 2000 --max goroutines.created=30 --min goroutines.created=30 \
    --max sched.latency_ns.max=10us --max 'sched.latency_ns.count = 1e3'
grep -Eq 'ok +sched.latency_ns.max +10.0 us +at most 10.0 us' out || fail "$(cat out)"
expect_exit 1 '' "$weft" check 2000 --max sched.latency_ns.max=9999
grep -Eq 'FAIL +sched.latency_ns.max +10,000 +at most 9,999' out || fail "$(cat out)"
expect_exit 1 '' "$weft" check 2000 --json --max findings=0 --min goroutines.created=1
expect_json out '.passed == false and .limits == [{key: "findings", value: 1, max: 0, passed: false},
    {key: "goroutines.created", value: 30, min: 1, passed: true}]'

expect_exit 2 'needs a limit' "$weft" check 2000
expect_exit 2 "did you mean 'gc.stw_max_ns'" "$weft" check 2000 --max gc.stw_mx_ns=1ms
expect_exit 2 'sched.steals is null' "$weft" check 2000 --max sched.steals=1
expect_exit 2 'findings is null' "$weft" check --to 150ms 2000 --max findings=0
expect_exit 2 'holds several figures' "$weft" check 2000 --max sched.latency_ns=1ms
expect_exit 2 'is not a number' "$weft" check 2000 --max complete=1
expect_exit 2 'is not KEY=VALUE' "$weft" check 2000 --max gc.cycles
expect_exit 2 'is not a count' "$weft" check 2000 --max gc.cycles=2ms
expect_exit 2 'is not a duration' "$weft" check 2000 --max gc.stw_max_ns=2MiB

line='gc %d @%d.0s 1%%: 0.02+1.5+0.03 ms clock, 0.04+0.1/0.5/0+0.06 ms cpu, 4->5->2 MB, 5 MB goal, 0 MB stacks, 0 MB globals, 2 P\n'
# shellcheck disable=SC2059 # the format is ours
printf "$line" 1 1 2 2 3 3 >gc.log
expect_exit 1 '' "$weft" check gc.log --max gc.heap_max_bytes=4MiB
expect_exit 2 'is null' "$weft" check gc.log --max sched.latency_ns.p99=1s

"$BUILD/tests/programs/build_trace" <"$OLDPWD/tests/support/small.script" | head -c -20 >cut.trace
expect_exit 2 'cut or damaged, and a gate' "$weft" check cut.trace --max gc.cycles=100
