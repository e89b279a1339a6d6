#!/bin/bash
# The shared logs match their expected figures, and tune agrees with what is known of real etcd.
. tests/support/script.sh
shared=../shared result=$scratch/result.json

for log in "$shared"/gctrace/*.log; do
    "$weft" summary --json "$log" >"$result" 2>/dev/null
    expect_equal "$(jq -cS . "${log%.log}.want.json")" "$(jq -cS '{runs, cycles: .gc.cycles,
        forced: .gc.forced, stw_total_ms: (.gc.stw_total_ns / 1e6),
        live_max_mb: (.gc.live_max_bytes / 1048576)}' "$result")"
done

# Real reruns at GOGC=400 gave 18 cycles.
"$weft" tune --json --what-if GOGC=400 "$shared/traces/etcd-gogc100-quiet-go1.26.trace.zst" >"$result"
expect_json "$result" '(.what_if[0].cycles / 18 - 1 | fabs) <= 0.15 and .limit_bound == false'
expect_json "$result" '.assist_stacks[0].site | test("etcd")'

for name in gogc100-go1.26:100 gogc400-go1.26:400 watchleak-p16-go1.26:100 flightrec-go1.25:100; do
    for input in "$shared/traces/etcd-${name%:*}".{trace.zst,gctrace.log}; do
        "$weft" tune --json "$input" >"$result"
        expect_json "$result" ".recorded | .gogc == ${name#*:} and .limit_bytes == null"
    done
done

for name in etcd-watchleak-p16-go1.26 annotations-go1.26; do
    expect_equal 9 "$("$weft" plot -o "$scratch/$name" "$shared/traces/$name.trace.zst" | wc -l)"
done
