#!/usr/bin/env bash
# `weft record URL` on real Go services: one of today, and one that writes the retired format.
. tests/support/script.sh
. tests/support/live.sh

rclone rcd --config "$scratch/rclone.conf" --rc-addr 127.0.0.1:0 --rc-user me --rc-pass secret 2>"$scratch/log" &
service=$!
wait_until grep -q 'Serving remote control' "$scratch/log"
address=$(grep -Eo '127.0.0.1:[1-9][0-9]*' "$scratch/log")
login="Authorization: Basic $(printf me:secret | base64)"
expect_exit 2 'HTTP 401' "$weft" record -o "$scratch/rclone.trace" "$address"
expect_exit 0 wrote "$weft" record -o "$scratch/rclone.trace" --seconds 1 -H "$login" "$address"
"$weft" summary --json "$scratch/rclone.trace" >"$scratch/summary"
expect_json "$scratch/summary" .complete

"$weft" record -o "$scratch/long.trace" --seconds 600 -H "$login" "$address" 2>"$scratch/long" &
long=$!
has_begun() {
    [ -n "$(find "$scratch" -name '.weft-*' -size +0)" ]
}
wait_until has_begun
expect_exit 2 'already in progress' "$weft" record -o "$scratch/second" "http://me:secret@$address"
kill -KILL "$service"
wait "$long" && fail "a transfer that was cut short succeeded"
grep -q 'cut short' "$scratch/long" || fail "$(cat "$scratch/long")"
wait

etcd --data-dir "$scratch/etcd" --enable-pprof --listen-peer-urls http://127.0.0.1:0 \
    --listen-client-urls http://127.0.0.1:0 --advertise-client-urls http://127.0.0.1:0 2>"$scratch/log" &
service=$!
wait_until grep -q 'serving insecure client requests' "$scratch/log"
address=$(sed -n 's/.*serving insecure client requests on \([0-9.:]*\).*/\1/p' "$scratch/log")
expect_exit 0 'cannot analyse' "$weft" record -o "$scratch/etcd.trace" --seconds 1 "$address"
grep -aq '^go 1\.[0-9]* trace' "$scratch/etcd.trace"
cat "$scratch/err"
stop_service
