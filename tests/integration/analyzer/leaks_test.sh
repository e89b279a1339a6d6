#!/usr/bin/env bash
# leaks tells a leak from a pool, a burst, a warm-up, a steady flow and a backlog.
source tests/support/script.sh
source tests/support/service.sh

# expect_leaks FILTER SCENARIO [REQUESTS]
expect_leaks() {
    service trace "${@:2}"
    "$weft" leaks --json "$scratch/trace" >"$scratch/$2.json"
    expect_json "$scratch/$2.json" "$1"
}
nothing='.enough and .leaks == [] and .backlogs == []'

parks() {
    at 5 0 GO_START "$g" +
    at 10 0 GO_BLOCK '"chan send"' "runtime.chansend1;${1:-main.reply};main.handle"
}

finishes() {
    at 5 0 GO_START "$g" +
    at 10 0 GO_DESTROY
}

# release N: request N, which had parked, finishes.
release() {
    rouse $((20 + 3 * $1)) 0 $((1000 + $1))
    at $((22 + 3 * $1)) 0 GO_DESTROY
}

expect_leaks '.leaked == 150 and (.leaks | length == 1) and (.leaks[0] | .group == "main.handle" and
    .per_second == 10 and .wait_reason == "chan send" and (.waits_at | test("^main.reply")) and
    (.created_at | test("^main.accept")))' parks
expect_exit 0 '' "$weft" leaks "$scratch/trace"
grep -q '150 goroutines leaked at 1 site, 10.0 more each second' "$scratch/out" || fail "$(cat "$scratch/out")"
"$weft" summary --json "$scratch/trace" >"$scratch/out"
expect_json "$scratch/out" '.findings[0] | .name == "leak" and (.command | test("^weft leaks"))'
"$weft" leaks --json --from 10s "$scratch/trace" >"$scratch/out"
expect_json "$scratch/out" '.leaks[0].count + .leaks[0].older == 150 and .leaks[0].count <= 51'

some_leak() { if ((n % 10)); then finishes; else parks; fi; }
expect_leaks '.leaks[0] | .count == 15 and .finished == 135' some_leak

two_sites() { parks "main.site$((n % 2))"; }
expect_leaks '[.leaks[].count] == [75, 75]' two_sites

starts_midway() { if ((n < 80)); then finishes; else parks; fi; }
expect_leaks '.leaked == 71' starts_midway

warm_up() { if ((n > 60)); then finishes; else parks; fi; }
expect_leaks "$nothing" warm_up

late_burst() { if ((n < 130)); then finishes; else parks; fi; }
expect_leaks "$nothing" late_burst

drained_burst() {
    parks
    for ((i = 1; n == 150 && i <= 150; i++)); do release $i; done
}
expect_leaks "$nothing" drained_burst

steady_flow() {
    parks
    ((n <= 60)) || release $((n - 60))
}
expect_leaks "$nothing" steady_flow

backlog() {
    parks
    ((n % 2)) || release $((n / 2))
}
expect_leaks '.leaks == [] and .backlogs[0].count == 75' backlog

expect_leaks '.enough == false and (.verdict | test("Not enough to tell"))' parks 5

handler=$'main.\e[31mred' service trace parks
"$weft" leaks "$scratch/trace" >"$scratch/out"
! grep -q $'\e' "$scratch/out" || fail "leaks printed an escape"
