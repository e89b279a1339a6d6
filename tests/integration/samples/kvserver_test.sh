#!/usr/bin/env bash
# The server, with Redis's own clients.
# shellcheck disable=SC2016 # the protocol's dollar signs are meant literally
. tests/support/script.sh
. tests/support/kvserver.sh

ulimit -n "$(ulimit -Hn)"
connections=10000
[ "$(ulimit -n)" -gt $((connections + 100)) ] || fail "raise the hard limit of open files"
start_kvserver

# ask WANTED WORDS...: the lines of the reply are joined by spaces.
ask() {
    expect_equal "$1" "$(redis-cli -p "$port" "${@:2}" | paste -sd ' ' | sed 's/ *$//')"
}

ask PONG ping
ask OK set greeting 'hello there'
ask '' set greeting other nx
ask 'hello there' get greeting
ask 'ERR value is not an integer or out of range' incr greeting
ask 'WRONGTYPE the key holds another kind of value' lpush greeting x
ask OK mset a 1 b 9223372036854775807
ask -4 decrby a 5
ask 'ERR value is not an integer or out of range' incr b
ask '-4  hello there' mget a nothing greeting
ask 'ERR wrong number of arguments' mset a 1 b
ask 'ERR unknown command' nonsense
ask 2 del a b nothing
ask greeting keys 'gr*'
ask 5 rpush list 1 2 3 4 5
ask 6 lpush list 0
ask '0 1 2 3 4 5' lrange list -100 100
ask '3 4' lrange list -3 -2
ask '' lrange list 7 -9
ask 5 rpop list
ask 1 sadd set x x
ask x spop set
ask 0 exists set
ask 2 hset hash f 1 g 2 f 3
ask 3 hget hash f
ask 4 zadd ranks 3 c 1 a 2 b 4 d
ask 0 zadd ranks 5 a
for lowest in 'b 2' 'c 3' 'd 4' 'a 5' ''; do
    ask "$lowest" zpopmin ranks
done
ask OK flushall

# An expired key goes even if nobody asks for it.
ask OK set brief x px 1
until [ "$(redis-cli -p "$port" dbsize)" = 0 ]; do sleep 0.02; done

head -c 3000000 /dev/urandom >"$scratch/blob"
ask OK -x set blob <"$scratch/blob"
redis-cli -p "$port" get blob | head -c -1 | cmp - "$scratch/blob"

for bad in '*1\r\n$-5\r\n' '*1\r\n$999999999999\r\n' '*1\r\n$1\r\nabc\r\n' 'POST / HTTP/1.1\r\nflushall\r\n'; do
    exec 3<>"/dev/tcp/127.0.0.1/$port"
    printf %b "$bad" >&3
    [[ $(cat <&3) == '-ERR Protocol error'* ]] || fail "no protocol error for $bad"
done
ask 1 dbsize

# It exits with 1 at the first error reply.
expect_exit 0 '' redis-benchmark -p "$port" -q -n 400 -P 4 -c 20
expect_equal '' "$(cat "$scratch/err")"
ask 400 get counter:__rand_int__

mkfifo "$scratch/clients"
"$BUILD/tests/programs/many_clients" "$port" $connections >"$scratch/clients" &
clients=$!
expect_equal answered "$(head -n 1 "$scratch/clients")"
ask $connections get visits

# A request that has begun is answered, and with a worker, after the port has closed.
exec 3<>"/dev/tcp/127.0.0.1/$port"
printf 'PING\r\nKEYS vis' >&3
read -r reply <&3
kill -TERM "$server"
wait $clients
until grep -q "stopped accepting" "$scratch/log"; do sleep 0.01; done
expect_exit 1 'Connection refused' redis-cli -p "$port" ping
printf 'it?\r\n' >&3
expect_equal '+PONG *1 $6 visits' "$({ echo "$reply" && cat <&3; } | tr -d '\r' | paste -sd ' ')"
wait "$server"
expect_equal "kvserver: stopped accepting: received SIGTERM: canceled
kvserver: finished the requests in flight
kvserver: closed the workers
kvserver: closed the store" "$(tail -n +2 "$scratch/log")"
