#!/usr/bin/env bash
# The debug endpoint, over loopback.
. tests/support/script.sh
. tests/support/live.sh
profiled=$BUILD/tests/programs/profiled
pprof=/debug/pprof

# libweft stays light.
if readelf -d "$BUILD/lib/libweft.so" | grep -E 'NEEDED.*(microhttpd|glib|curl)'; then
    fail "libweft links a library that it must not"
fi

# With no host it listens on loopback alone.
WEFT_RING=4MiB WEFT_RING_FILE=$scratch/ring start_service "$profiled" idle :0
grep -q "0100007F:$(printf %04X "${address#*:}") 00000000:0000 0A" /proc/net/tcp ||
    fail "it is not listening on loopback"
expect_exit 1 'in use' "$profiled" idle "$address"
expect_exit 1 'profiled: ' "$profiled" idle 127.0.0.1:99999

expect_page 200 'href="heap\?debug=1"' $pprof/
expect_page 200 'href="trace"' / --location
expect_page 200 '^go_goroutines 1$' /metrics
expect_page 200 '^goroutine 1 \[' "$pprof/goroutine?debug=2"
expect_page 200 '^goroutine profile: total 1$' "$pprof/goroutine?debug=1"
expect_page 200 '^heap profile: ' "$pprof/heap?debug=1&gc=1"
expect_page 200 '^go_gc_cycles_forced_gc_cycles_total 1$' /metrics
expect_page 200 '^--- contention:' "$pprof/block?debug=1"
expect_page 200 '^--- mutex:' "$pprof/mutex?debug=1"
expect_page 200 '^threadcreate profile: total [1-9]' "$pprof/threadcreate?debug=1"
for page in heap allocs goroutine block mutex threadcreate {profile,heap,block}?seconds=0.05; do
    expect_page 200 . "$pprof/$page"
    gzip -t <"$scratch/page"
done

expect_page 404 'Unknown profile' $pprof/nothing
expect_page 405 'Use GET' $pprof/heap -X DELETE
for seconds in 601 -1 abc 1e3 99999999999999999999999; do
    expect_page 400 'at most 600' "$pprof/profile?seconds=$seconds"
done
expect_page 400 'no text form' "$pprof/heap?seconds=1&debug=1"
expect_page 400 'go or weft' "$pprof/trace?format=json"

# Go's format unless weft's is asked for; only that one knows of steals.
for page in 'trace?seconds=0.1' 'ring?'; do
    expect_page 200 '^go 1.26 trace' "$pprof/$page"
    "$weft" summary --json "$scratch/page" >"$scratch/summary"
    expect_json "$scratch/summary" '.complete and .sched.steals == null'
    expect_page 200 weft "$pprof/$page&format=weft"
    "$weft" summary --json "$scratch/page" >"$scratch/summary"
    expect_json "$scratch/summary" '.complete and .sched.steals != null'
done

# Many at once take turns.
fetch --fail --no-progress-meter --parallel --parallel-immediate -o "$scratch/ring#1" "http://$address$pprof/ring?n=[1-50]"
expect_equal 50 "$(grep -al '^go 1.26 trace' "$scratch"/ring[0-9]* | wc -l)"

# One trace at a time, and a client that leaves ends its own.
curl -s --noproxy '*' -o /dev/null "http://$address$pprof/trace?seconds=600" &
wait_until has_thread weft-stream
expect_page 500 '^Could not enable tracing' $pprof/trace
expect_exit 2 'already in progress' "$weft" record -o "$scratch/second" "$address"
kill $!
wait $! || true
wait_until fetch --fail -o /dev/null "http://$address$pprof/trace?seconds=0.01"

# Of nine long requests one is refused, and the figures are still served.
clients=()
for i in {1..9}; do
    curl -s --noproxy '*' -o "$scratch/long$i" "http://$address$pprof/profile?seconds=600" &
    clients+=($!)
done
wait_until grep -rqs --include='long*' 'Too many' "$scratch"
expect_page 200 '^go_goroutines' /metrics
expect_page 200 '^goroutine profile' "$pprof/goroutine?debug=1"
kill "${clients[@]}" 2>/dev/null || true
wait "${clients[@]}" || true
wait_until lacks_thread weft-profile
stop_service

# It needs no P.
GOMAXPROCS=1 GODEBUG=asyncpreemptoff=1 start_service "$profiled" spin 0
expect_page 200 '^go_goroutines 5$' /metrics
expect_page 200 '^goroutine profile: total 5$' "$pprof/goroutine?debug=1"
expect_page 200 '^goroutine 1 \[running\]' "$pprof/goroutine?debug=2"
expect_page 200 '^heap profile' "$pprof/heap?debug=1"
expect_page 409 'WEFT_RING' $pprof/ring
profile_shows_the_loop() {
    fetch "http://$address$pprof/profile?seconds=0.3" | gzip -d | grep -a spin_for_ever >/dev/null
}
wait_until profile_shows_the_loop
stop_service

# It does not hide a deadlock.
expect_exit 2 'deadlock' timeout 60 "$profiled" deadlock 0
