#!/usr/bin/env bash
# Real Go traces, and the Go authors' ordering edge cases, give the figures of Go's own parser.
source tests/support/script.sh
traces=${SHARED:-../shared}/traces

count=0
for wanted in "$traces"/*.want.json "$traces"/edge/*.want.json; do
    for trace in "${wanted%.want.json}".trace*; do
        tests/support/compare-figures "$weft" "$trace" "$wanted"
        count=$((count + 1))
    done
done
[ "$count" -ge 20 ] || fail "only $count traces under $traces"

expect_exit 2 'Go 1\.21.*1\.22 to 1\.26' "$weft" summary "$traces/json-go1.21.trace.zst"

# Reading resumes after a hole in the third of eight generations.
zstd -dc "$traces/etcd-gogc100-go1.26.trace.zst" >"$scratch/holed"
dd if=/dev/zero of="$scratch/holed" bs=10000 seek=90 count=7 conv=notrunc status=none
expect_exit 0 'is damaged' "$weft" summary --json "$scratch/holed"
expect_json "$scratch/out" '.complete == false and .duration_ns > 8e9 and .gc.cycles > 40
    and .goroutines.alive_at_end == 55 and .sched.latency_ns.max <= 37054272'
