#!/usr/bin/env bash
# What is known to be true of the etcd traces.
source tests/support/script.sh
traces=${SHARED:-../shared}/traces
gogc100=$traces/etcd-gogc100-go1.26.trace.zst

"$weft" explain --json "$gogc100" >"$scratch/out"
expect_json "$scratch/out" '(.unit.name | test("serveStreams")) and .cause == "mark_phase" and
    (.slow_mark_share | . > 0.44 and . < 0.5) and all(.findings[]; .name != "syscall")'

for trace in "$traces"/*go1.2[2-9].trace.zst; do
    "$weft" leaks --json "$trace" >"$scratch/out"
    if [[ $trace == *watchleak* ]]; then
        expect_json "$scratch/out" '.leaked > 430 and ([.leaks[].waits_at | capture("\\((?<file>\\w+\\.go):").file]
            | sort == ["transport.go", "watch.go", "watch.go"])'
    else
        expect_json "$scratch/out" '.leaks == [] and .backlogs == []'
    fi
done

"$weft" diff --json "$gogc100" "$traces/etcd-gogc400-go1.26.trace.zst" >"$scratch/out"
expect_json "$scratch/out" '.changes[0] | .name == "gc_work" and .judgement == "likely better"'

# The same settings on a quieter host.
"$weft" diff --json "$gogc100" "$traces/etcd-gogc100-quiet-go1.26.trace.zst" >"$scratch/out"
expect_json "$scratch/out" 'all(.changes[]; .judgement == "cannot tell" or .judgement == "negligible")'
