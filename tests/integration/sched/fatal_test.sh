#!/usr/bin/env bash
# What a program that goes wrong is told.
. tests/support/script.sh
mistakes=$BUILD/tests/programs/mistakes

# The last report, as one line, matches each pattern.
expect_report() {
    for pattern in "$@"; do
        tr '\n\t' '| ' <"$scratch/err" | grep -Eq -- "$pattern" || fail "no '$pattern' in: $(cat "$scratch/err")"
    done
}

frame() {
    echo "$1\(\.\.\.\)\| [^|]*mistakes\.c:[0-9]+\|"
}

while read -r name cause; do
    expect_exit 2 "^fatal error: $cause" "$mistakes" "$name"
    expect_report "goroutine 1 \[running\]:\|.*$(frame "$name")"
done <<'END'
send_on_closed send on closed channel
close_twice close of closed channel
unlock_unlocked sync: unlock of unlocked mutex
negative_group sync: negative WaitGroup counter
overflow stack overflow
END

expect_waiters() {
    local waited='[0-9]+\.[0-9]{3} seconds' creator='created by start_waiters in goroutine 1\| [^|]*mistakes\.c'
    expect_report "\[chan receive, $waited\]:\|weft_chan_recv[^|]*\|[^|]*\|$(frame wait_for_message)$creator" \
        "\[sync.Mutex.Lock, $waited\]:\|weft_mutex_lock[^|]*\|[^|]*\|$(frame wait_for_mutex)$creator"
}

expect_exit 2 'all goroutines are asleep - deadlock!' "$mistakes" deadlock
expect_waiters
expect_report "goroutine 1 \[select \(no cases\), .*$(frame deadlock)"

for setting in GOMAXPROCS=1 GOMAXPROCS=2 'GOMAXPROCS=2 GODEBUG=asyncpreemptoff=1'; do
    # shellcheck disable=SC2086 # one word for each setting
    expect_exit 2 '^SIGQUIT: quit' env $setting "$mistakes" quit
    expect_waiters
    expect_report "\[runn[a-z]+\]:\|$(frame spin_for_ever)"
done

for name in woken_by_thread woken_by_blocked woken_by_timer; do
    "$mistakes" "$name" &
done
for job in $(jobs -p); do
    wait "$job" || fail "a wait that could still end was taken for a deadlock"
done
expect_exit 2 'deadlock' "$mistakes" left_by_thread
expect_exit 2 'cannot be used in a forked child' "$mistakes" use_in_child

for setting in GOGC=lots GOMEMLIMIT=1GB GOMAXPROCS=0 GODEBUG=gctrace=yes; do
    expect_exit 1 "malformed $setting: use " env "$setting" "$mistakes" none
    expect_equal 1 "$(wc -l <"$scratch/err")"
done

expect_exit 0 '^SCHED [0-9]+ms: gomaxprocs=3 idleprocs=[0-3] threads=[0-9]+ .* runqueue=[0-9]+ \[ [0-9]+ [0-9]+ [0-9]+ \]$' \
    env GOMAXPROCS=3 GODEBUG=schedtrace=10 "$mistakes" woken_by_timer
