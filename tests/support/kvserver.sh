# shellcheck shell=bash
# Sourced after script.sh.

# start_kvserver [COMMAND...]: runs the sample on a free loopback port, under the command if there is
# one. Sets $server and $port; its messages go to $scratch/log.
# shellcheck disable=SC2120 # the command is optional
start_kvserver() {
    : >"${scratch:?}/log"
    "$@" "$BUILD/samples/kvserver" --port 0 2>"$scratch/log" &
    server=$!
    until port=$(sed -n 's/^kvserver: listening on 127.0.0.1://p' "$scratch/log") && [ -n "$port" ]; do
        kill -0 "$server" || fail "kvserver did not start: $(cat "$scratch/log")"
        sleep 0.01
    done
}
