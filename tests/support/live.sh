# shellcheck shell=bash
# Sourced by the tests of the debug endpoint, after script.sh.

# wait_until COMMAND...: fails the test if it has not succeeded within a minute.
wait_until() {
    local give_up=$((SECONDS + 60))
    until "$@"; do
        [ "$SECONDS" -lt "$give_up" ] || fail "never true: $*"
        sleep 0.02
    done
}

# start_service COMMAND...: starts one that prints "on port N", and sets $service to its process
# id and $address to its host and port. Its output goes to $scratch/service.
# shellcheck disable=SC2034,SC2154 # shared with the script
start_service() {
    : >"$scratch/service"
    "$@" >>"$scratch/service" 2>&1 &
    service=$!
    wait_until grep -q 'on port [0-9]' "$scratch/service"
    address=127.0.0.1:$(sed -n 's/.*on port //p' "$scratch/service")
}

stop_service() {
    kill "$service"
    wait "$service" 2>/dev/null || true
}

fetch() {
    curl --silent --show-error --noproxy '*' --max-time 120 "$@"
}

# expect_page CODE PATTERN PATH [OPTION...]: leaves the body in $scratch/page.
expect_page() {
    expect_equal "$1" "$(fetch -o "$scratch/page" -w '%{http_code}' "${@:4}" "http://$address$3")"
    grep -Eaq -- "$2" "$scratch/page" || fail "$3 lacks '$2': $(head -c 2000 "$scratch/page")"
}

has_thread() {
    grep -qx "$1" /proc/"$service"/task/*/comm 2>/dev/null
}

lacks_thread() {
    ! has_thread "$1"
}

# Runs samples/kvserver under redis-benchmark, with every allocation sampled.
start_loaded_kvserver() {
    GODEBUG=memprofilerate=1 start_service "$BUILD/samples/kvserver" --port 0 --debug 0
    wait_until grep -q 'listening on' "$scratch/service"
    redis-benchmark -p "$(sed -n 's/.*listening on .*://p' "$scratch/service")" -c 4 -r 1000 -l \
        -t set,get >/dev/null 2>&1 &
    load=$!
    wait_until metric_is_positive go_memstats_mallocs_total
}

stop_loaded_kvserver() {
    kill "$load"
    wait "$load" || true
    stop_service
}

metric_is_positive() {
    fetch "http://$address/metrics" | grep "^$1 [1-9]" >/dev/null
}
