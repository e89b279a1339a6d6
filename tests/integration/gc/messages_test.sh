#!/usr/bin/env bash
# What the collector and interface values print: gctrace lines, and the message for each misuse.
# shellcheck source=tests/support/script.sh
. tests/support/script.sh
program=$BUILD/tests/programs/gc_misuse

expect_exit 0 '' env GODEBUG=gctrace=1 GOMAXPROCS=2 "$program" churn
n='[0-9]+(\.[0-9]{1,3})?'
line="^gc [0-9]+ @[0-9]+\.[0-9]{3}s [0-9]+%: $n\+$n\+$n ms clock, $n\+$n/$n/$n\+$n ms cpu, "
line+="[0-9]+->[0-9]+->[0-9]+ MB, [0-9]+ MB goal, 0 MB stacks, 0 MB globals, 2 P( \(forced\))?$"
expect_equal 0 "$(grep -Evc "$line" "$scratch/err")"
expect_equal 1 "$(grep -c forced "$scratch/err")"
grep -q '^gc 1 .* 4 MB goal' "$scratch/err" || fail "the first goal is not 4 MB"

expect_exit 2 'missed the struct pair at 0x[0-9a-f]+, which the struct pair at 0x[0-9a-f]+ holds at offset 0' \
    env GODEBUG=gccheckmark=1 "$program" skip-barrier
expect_exit 2 'offset 8 of the struct pair .* lists no field' \
    env GODEBUG=gccheckmark=1 "$program" forget-field
expect_exit 2 'plain thread allocated struct pair.*weft_handle_new' "$program" plain-thread
expect_exit 2 'int is not shape: missing method area' "$program" missing-method
expect_exit 2 'the value is int, not double' "$program" wrong-type
expect_exit 2 'struct pair, which has no .equal. method' "$program" compare-structs

"$BUILD/samples/interfaces" >"$scratch/sample"
expect_equal 0000011 "$(sed -n 's/.*allocations: //p' "$scratch/sample" | tr -d '\n')"

# A sanitizer stops the first of these itself, and cannot run within the limit of the others.
if ! grep -Eq '__(asan|tsan)_init' <(nm "$program"); then
    expect_equal dbdbdbdbdbdbdbdb "$(GODEBUG=clobberfree=1 "$program" use-after-free)"
    ulimit -d 400000
    export GOMAXPROCS=2
    expect_exit 2 'out of memory' "$program" exhaust
    expect_exit 0 '' "$program" recover
fi
