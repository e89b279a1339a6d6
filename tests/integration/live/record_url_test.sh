#!/usr/bin/env bash
# `weft record URL`, against a weft service and against canned answers, all on loopback.
. tests/support/script.sh
. tests/support/live.sh
trace=$scratch/a.trace

WEFT_RING=4MiB WEFT_RING_FILE=$scratch/ring start_service "$BUILD/tests/programs/profiled" idle 0
http_proxy=http://127.0.0.1:1 expect_exit 0 wrote "$weft" record -o "$trace" --seconds 0.2 "$address"
expect_equal 600 "$(stat -c %a "$trace")"
"$weft" summary --json "$trace" >"$scratch/summary"
expect_json "$scratch/summary" '.complete and .sched.steals != null'
"$weft" record -o - "$address/debug/pprof/ring" | "$weft" summary --json - >"$scratch/summary"
expect_json "$scratch/summary" '.complete'
stop_service
cp "$trace" "$scratch/good"
zstd -qdc "$trace" >"$scratch/go.trace"

expect_exit 2 'connection refused' "$weft" record -o "$trace" "$address"
expect_exit 2 "put '--' before a program" "$weft" record -o "$trace" ./app
expect_exit 2 'http or https' "$weft" record -o "$trace" "ftp://$address/"
expect_exit 2 'not the address' "$weft" record -o "$trace" "$address;"
expect_exit 2 'give --seconds' "$weft" record -o "$trace" --seconds 0 "$address"
expect_exit 2 'Name: value' "$weft" record -o "$trace" -H 'Bearer x' "$address"
expect_exit 2 'go with a URL' "$weft" record -o "$trace" --seconds 1 -- true
expect_exit 2 'go with a program' "$weft" record -o "$trace" --ring 4MiB "$address"

# answer HEAD [hang]: the next request gets that head, and standard input as its body.
answer() {
    { printf 'HTTP/1.1 %b\r\n\r\n' "$1" && cat; } >"$scratch/reply"
    start_service "$BUILD/tests/programs/canned_http" "$scratch/reply" "$scratch/request" "${@:2}"
}

expect_request() {
    grep -Fq -- "$1" "$scratch/request" || fail "'$1' was not sent: $(cat "$scratch/request")"
}

# refused PATTERN: it fails so, in one line with no secret, and the earlier file stays.
refused() {
    expect_exit 2 "$1" "$weft" record -o "$trace" "http://me:hunter2@$address/?token=hunter2"
    expect_equal 1 "$(grep -vc hunter2 "$scratch/err")"
    cmp "$trace" "$scratch/good"
}

answer '401 Unauthorized' <<<'no entry'
refused 'HTTP 401 \(no entry\).*-H'
expect_request 'Authorization: Basic bWU6aHVudGVyMg=='
answer '404 Not Found' <<<'404 page not found'
refused 'HTTP 404.*net/http/pprof'
answer '500 Internal Server Error' <<<'Could not enable tracing: tracing is already enabled'
refused 'already in progress'
answer '302 Found\r\nLocation: /login?next=x' </dev/null
refused 'redirect to http.*/login;'
answer '200 OK' <<<'<!DOCTYPE html><title>Sign in</title>'
refused 'a web page, not a trace'
answer '200 OK' </dev/null
refused 'sent nothing'
answer '200 OK\r\nContent-Length: 99999999' <"$scratch/go.trace"
refused 'cut short.*a.trace.partial'
cmp "$trace.partial" "$scratch/go.trace"
rm "$trace.partial"

answer '200 OK' < <(cat "$scratch/go.trace" && head -c 100000 /dev/zero)
expect_exit 2 'No space|disk is full' "$weft" record -o /dev/full "$address"

# The retired format is named while it is still coming, and an interruption loses nothing.
printf 'go 1.19 trace\0\0\0and more' >"$scratch/old"
answer '200 OK' hang <"$scratch/old"
"$weft" record -o "$trace" "$address" 2>"$scratch/err" &
wait_until grep -q 'cannot analyse.*Go 1.19' "$scratch/err"
kill $!
wait $! && fail "an interrupted recording succeeded"
cmp "$trace.partial" "$scratch/old"
answer '200 OK' <"$scratch/old"
expect_exit 0 'cannot analyse' "$weft" record -o "$trace" "$address"
cmp "$trace" "$scratch/old"

# An interruption ends it with a valid trace, between generations or in the middle of one.
rm "$trace.partial"
download_has() {
    [ -n "$(find "$scratch" -name '.weft-*' -size +"$1"c)" ]
}
printf '\1' | cat "$scratch/go.trace" - >"$scratch/ragged"
for sent in good ragged; do
    answer '200 OK' hang <"$scratch/$sent"
    "$weft" record -o "$trace" "$address" 2>"$scratch/err" &
    wait_until download_has $(($(wc -c <"$scratch/$sent") - 1))
    kill $!
    wait $! || fail "$(cat "$scratch/err")"
    cmp "$trace" "$scratch/${sent/ragged/go.trace}"
    [ ! -e "$trace.partial" ] || fail "the part was left"
done

# asks TYPED WANTED [OPTION...]
asks() {
    answer '200 OK' <"$scratch/go.trace"
    expect_exit 0 wrote "$weft" record -o "$trace" "${@:3}" "${1/PORT/${address#*:}}"
    expect_request "GET $2&format=weft "
    cmp "$trace" "$scratch/go.trace"
}

asks :PORT '/debug/pprof/trace?seconds=5'
asks ' HTTP://127.0.0.1:PORT/debug/pprof/#top ' '/debug/pprof/trace?seconds=90' --seconds 1m30s
asks '127.0.0.1:PORT/debug/pprof/trace?seconds=2&key=a%20b' '/debug/pprof/trace?key=a%20b&seconds=2'
asks 'http://127.0.0.1:PORT/debug/pprof/heap?debug=1&seconds=9' '/debug/pprof/trace?seconds=0.5' --seconds 0.5
printf '\xef\xbb\xbfX-One: 1\r\n\r\nX-Two: 2' >"$scratch/headers"
asks http://127.0.0.1:PORT/app/ '/app/debug/pprof/trace?seconds=5' -H "@$scratch/headers" -H 'X-Three: 3'
for header in 'X-One: 1' 'X-Two: 2' 'X-Three: 3'; do
    expect_request "$header"
done
expect_equal '' "$(find "$scratch" -name '.weft-*')"
