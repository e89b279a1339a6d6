#!/usr/bin/env bash
# Traces that released versions wrote, of tests/programs/tour.c, must give the same figures for ever.
# Later versions may add keys. Never remake a fixture: add one for each new format.
source tests/support/script.sh

for trace in tests/fixtures/*.trace; do
    expect_exit 0 '' "$weft" summary --json "$trace"
    expect_equal "" "$(cat "$scratch/err")"
    expect_equal "" "$(jq -c --slurpfile got "$scratch/out" '
        tostream | select(length == 2) | . as [$path, $wanted]
        | ($got[0] | getpath($path)) as $now | select($now != $wanted) | {$path, $wanted, $now}
    ' "${trace%.trace}.json")"
    "$weft" dump --stacks "$trace" | grep -c 'add_up_list.*tests/programs/tour\.c' >/dev/null ||
        fail "$trace has lost its symbols"
done
