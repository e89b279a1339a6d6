#!/usr/bin/env bash
# The commands that read a trace, and the manners that all commands share.
source tests/support/script.sh
build() { "$BUILD/tests/programs/build_trace"; }
small=tests/support/small.script
trace="$scratch/it's a tracé.bin"
build <$small >"$trace"

# refused PATTERN ARGUMENTS...: one line on standard error, and nothing on standard output.
refused() {
    expect_exit 2 "$1" "$weft" "${@:2}"
    expect_equal "1 0" "$(wc -l <"$scratch/err") $(wc -c <"$scratch/out")"
}

# The same figures however the trace is packed or delivered.
"$weft" summary --json "$trace" >"$scratch/json"
expect_json "$scratch/json" '.complete and .sched.steals == null and .lost_events == null
    and .sched.latency_ns.max == 7000 and .sched.preemptions == 1 and .goroutines.created == 1
    and .gc.cycles == 1 and .gc.stw_total_ns == 7000 and .gc.assist_total_ns == 4000
    and .gc.cpu_ns == 18000 and .gc.live_max_bytes == 2000000 and .gc.allocated_bytes == 2500000'
figures() { "$weft" summary --json - | jq -c '[.complete, .sched, .gc, .goroutines]'; }
wanted=$(figures <"$trace")
expect_equal "$wanted" "$(gzip <"$trace" | figures)"
expect_equal "$wanted" "$(zstd -q <"$trace" | figures)"
expect_equal "$wanted" "$( (head -c 99 "$trace" | gzip; tail -c +100 "$trace" | gzip) | figures)"
expect_equal "$wanted" "$(zstd -q --long <"$trace" | figures)"
expect_equal "$wanted" "$( (printf '\x50\x2a\x4d\x18\0\0\0\0'; zstd -q <"$trace") | figures)"
recorded=tests/fixtures/weft-0.1.0.trace
expect_equal "$(figures <$recorded)" "$(gzip <$recorded | figures)"
expect_equal "$(figures <$recorded)" "$(zstd -q <$recorded | figures)"
for version in 22 23 25; do
    expect_equal "$wanted" "$( (echo version $version; cat $small) | build | figures)"
done

(echo weft; cat $small; echo lost 9; echo 100000 0 STEAL 0 1 2 2) | build >"$scratch/weft"
"$weft" summary --json "$scratch/weft" >"$scratch/json"
expect_json "$scratch/json" '.source == "weft" and .sched.steals == 1 and .lost_events == 9'

"$weft" goroutines --json "$trace" >"$scratch/json"
expect_json "$scratch/json" '(.groups | length == 3 and all(.lifetime_ns == ([.state_ns[]] | add)
    and .state_ns.waiting == ([.waiting_ns[]] | add // 0))) and .tasks[0].duration_ns.max == 69000'
expect_equal "GO_UNBLOCK GO_START" \
    "$("$weft" dump --json --from 40us --to 0.048ms "$trace" | jq -r .event | xargs)"

# Go's format comes out as it went in, a whole generation at a time.
"$weft" export --format go "$scratch/weft" | cmp - "$trace"
"$weft" export --format go --from 60us - <"$trace" | "$weft" summary --json - >"$scratch/json"
expect_json "$scratch/json" '.complete and .gc.cycles == 0 and .sched.preemptions == 1'
gzip <"$trace" | "$weft" export --format perfetto -o "$scratch/timeline" -
grep -q 'GC mark termination' "$scratch/timeline" || fail "no pause in the timeline"

# Text from a trace stays text.
printf 'procs 1\n5 0 GO_STATUS 1 0 running\n9 0 TASK_BEGIN 1 0 "\033[2J" main.\033c\n' | build >"$scratch/escapes"
for command in dump goroutines summary; do
    ! "$weft" $command "$scratch/escapes" | grep -q $'\033' || fail "$command printed an escape"
done

head -c -40 "$trace" >"$scratch/cut"
expect_exit 0 'warning: .* cut short.* bytes were dropped' "$weft" summary --json "$scratch/cut"
expect_json "$scratch/out" '.complete == false and .gc.cycles == 1'
expect_exit 0 'the first 1$' "$weft" export --format go "$scratch/cut"
(cat "$trace"; echo garbage) >"$scratch/tail"
expect_exit 0 'damaged.* 8 bytes were dropped' "$weft" summary "$scratch/tail"

given() { printf '%b' "$1" >"$scratch/given"; refused "$2" dump "$scratch/given"; }
given '' 'is empty'
given 'go 1.2' 'cut off'
given 'go 1.26 trace\0\0\0' 'first event|no events'
given 'go 1.21 trace\0\0\0' 'Go 1\.21.*1\.22 to 1\.26'
given 'go 1.31 trace\0\0\0' 'Go 1\.31.*1\.22 to 1\.26'
given '<!DOCTYPE html><title>502</title>' 'HTML page'
given 'goroutine 1 [running]:\nmain.main()\n' 'goroutine dump'
given 'hello' 'not a Go or weft execution trace'
"$weft" pprof -o "$scratch/profile" "$trace"
refused 'pprof profile' summary "$scratch/profile"
refused 'a program' summary "$weft"
refused 'No such file' summary "$scratch/missing"
refused 'Is a directory' summary "$scratch"
(cat "$trace"; head -c 100M /dev/zero) | zstd -q >"$scratch/bomb"
refused 'decompression bomb' summary "$scratch/bomb"
zstd -q --long=31 <"$trace" >"$scratch/packed"
refused 'window over 128 MiB' summary "$scratch/packed"
gzip <$recorded | gzip >"$scratch/packed"
refused 'more than twice' summary "$scratch/packed"
gzip <$recorded | head -c -100 >"$scratch/packed"
refused 'compressed twice, and is cut off' summary "$scratch/packed"

refused "did you mean 'summary'" sumary "$trace"
refused "did you mean 'sched'" pprof --kind shced "$trace"
refused 'did you mean --json' summary --jsno "$trace"
refused 'needs FILE' summary
refused 'not a duration' summary --from soon "$trace"
refused 'not after' summary --from 2s --to 1s "$trace"
refused 'ends at' summary --from 1m "$trace"

# Output is whole or absent, and never replaces an input.
mkdir "$scratch/results"
echo old >"$scratch/results/kept"
ln -s "$trace" "$scratch/link"
refused 'is an input' pprof -o "$scratch/link" "$trace"
refused 'not a Go' pprof -o "$scratch/results/kept" "$trace" "$scratch/given"
refused 'No space left' pprof -o /dev/full "$trace"
(ulimit -f 1; refused 'too large' export --format perfetto -o "$scratch/results/kept" "$trace")
expect_equal "kept old" "$(ls -A "$scratch/results") $(cat "$scratch/results/kept")"
# shellcheck disable=SC2016 # the inner shell expands them
expect_exit 2 'No space left' sh -c '"$0" dump "$1" >/dev/full' "$weft" "$trace"

"$weft" --version | grep -Eq '^weft [0-9]' || fail "no version"
for command in $("$weft" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
    "$weft" "$command" --help | sed -n '/^Examples:/,$p' | grep -c "weft $command" >/dev/null ||
        fail "$command --help has no example"
done
