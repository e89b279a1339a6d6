#!/usr/bin/env bash
# explain, and the findings of summary, on scripted traces whose true cause is known exactly.
source tests/support/script.sh
source tests/support/service.sh

# expect_answer NAME FILTER [OPTION...]. Whatever the answer, its parts and its causes add up.
expect_answer() {
    "$weft" explain --json "${@:3}" "$scratch/$1" >"$scratch/$1.json"
    expect_json "$scratch/$1.json" "$2"
    # shellcheck disable=SC2016 # jq's variable
    expect_json "$scratch/$1.json" '.extra_ns as $all | [.parts, .causes] |
        all(([.[].extra_ns] | add // 0) - $all | fabs < 20)'
}

part() { echo "(.parts[] | select(.name == \"$1\") | .extra_ns)"; }
piece='.causes[0].evidence[0]'

service syscall in_syscall
expect_answer syscall ".cause == \"syscall\" and $(part syscall) == 49900000 and .extra_ns == 49900000
    and .unit.option == \"goroutine:main.handle\" and ($piece.text | test(\"Fsync.*main.save\"))"

# The worst case's window holds that case and no other.
read -r -a window < <(jq -r '.worst[0].window' "$scratch/syscall.json")
expect_answer syscall '.unit.latency_ns.count == 1 and .worst[0].cause == "syscall" and
    .cause == null and (.verdict | test("Not enough to tell"))' "${window[@]}"

service lock behind_lock
expect_answer lock ".cause == \"lock\" and $(part lock) == 49900000 and $piece.goroutine == 2 and
    ($piece.text | test(\"held by main.helper, which was running at main.release\"))"

behind_consumer() { behind 'chan send' runtime.chansend1; }
service consumer behind_consumer
expect_answer consumer ".cause == \"channel\" and $piece.group == \"main.helper\""

service assist behind_assist
expect_answer assist ".cause == \"assist\" and $(part channel) == 49900000 and $(part assist) == 0 and
    ($piece.text | test(\"on a channel.*main.helper, which was assisting the GC at main.decode\"))"

on_network() {
    at 5 0 GO_START "$g" +
    at 10 0 GO_BLOCK network 'net.Read;main.query;main.handle'
    at $((took + 10)) 0 GO_UNBLOCK "$g" + -
    resume
}
service network on_network
expect_answer network ".cause == \"network\" and $(part network) == 49900000"

# hogging MICROSECONDS: goroutines 2 and 3 hold both Ps from then until the trouble is over.
hogging() {
    [ "$took" -gt 100 ] || return 0
    rouse "$1" 0 2
    rouse "$1" 1 3
    at $((took + 8)) 0 GO_BLOCK sleep 'time.Sleep;main.crunch;main.helper'
    at $((took + 8)) 1 GO_BLOCK sleep 'time.Sleep;main.crunch;main.other'
}
behind_hogs() {
    hogging 1
    resume
}
service hogs behind_hogs
expect_answer hogs ".cause == \"cpu_hog\" and $(part sched) == 49900000 and
    ($piece.text | test(\"a P that main.(helper|other) held, running at main.crunch\"))"

# A timer cannot fire while hogs hold every P, so the sleep is not to blame for its length.
asleep_behind_hogs() {
    at 5 0 GO_START "$g" +
    at 10 0 GO_BLOCK sleep 'time.Sleep;main.handle'
    hogging 11
    at $((took + 10)) 0 GO_UNBLOCK "$g" + -
    resume
}
service late_timer asleep_behind_hogs 150 15000
expect_answer late_timer ".cause == \"cpu_hog\" and $(part sleep) == 0"

# Here they delay the goroutine that starts the requests, which themselves are quick.
started_late() {
    at 5 0 GO_START "$g" +
    at 10 0 GO_DESTROY
    ((n > 1)) || at 11 0 GO_CREATE 9 main.accept main.main
    ((n == 1)) || at 11 0 GO_UNBLOCK 9 + -
    at 12 0 GO_START 9 +
    at 13 0 GO_BLOCK sleep 'time.Sleep;main.accept'
    took=$((n % 25 != 1 ? 19500 : 100))
    hogging 14
    rouse $((took + 10)) 0 9
    at $((took + 12)) 0 GO_BLOCK '"chan receive"' 'runtime.chanrecv1;main.accept'
}
service blinded started_late
expect_answer blinded '.tail == "even" and .cause == "cpu_hog" and (.findings[0].command | test("wait:overrun"))'

# With the Ps free, a scheduling delay is the host's, and no finding about the program.
service host resume
expect_answer host '.causes[0].name == "host" and .findings == [] and .cause == null'

paused() {
    rouse 1 1 2
    at 5 0 GO_START "$g" +
    at 10 0 STW_BEGIN '"GC sweep termination"' main.handle
    at $((took + 9)) 1 GO_STOP preempted 'main.spin;main.helper'
    at $((took + 10)) 0 STW_END
    at $((took + 11)) 1 GO_START 2 +
    at $((took + 12)) 1 GO_BLOCK '"chan receive"' 'runtime.chanrecv1;main.helper'
    at $((took + 30)) 0 GO_DESTROY
}
service pause paused
expect_answer pause ".cause == \"pause\" and $(part pause) == 49900000 and
    (.long_pauses[0].holder | .goroutine == 2 and .stack[0].function == \"main.spin\")"

# Two causes are both named. Among three, none is.
two_causes() {
    took=$((n <= 4 ? 50000 : 100))
    if ((n % 2)); then in_syscall; else on_network; fi
}
service two two_causes 400
expect_answer two '[.findings[].name] | sort == ["network", "syscall"]'
three_causes() { if ((n < 50)); then in_syscall; elif ((n < 100)); then on_network; else behind_lock; fi; }
service three three_causes
expect_answer three '.tail == "mixed" and .findings == [] and (.verdict | test("weak"))'

service healthy in_syscall 150 120
expect_answer healthy '.tail == "even" and .findings == []'
service slight in_syscall 150 900
expect_answer slight '.tail == "noise" and .findings == []'

# When every request waits alike there is no tail, but there is a cause.
always_behind_lock() {
    took=5000
    behind_lock
}
service steady always_behind_lock
expect_answer steady '.tail == "even" and .cause == "lock" and (.verdict | test("Even typical"))'

# A child that the request waits for does the request's own work.
with_child() {
    at 5 0 GO_START "$g" +
    at 6 0 GO_CREATE $((g + 5000)) main.child main.handle
    at 7 1 GO_START $((g + 5000)) +
    at 10 0 GO_BLOCK '"chan receive"' 'runtime.chanrecv1;main.handle'
    at $((took + 10)) 1 GO_UNBLOCK "$g" + main.child
    at $((took + 11)) 1 GO_DESTROY
    resume
}
service child with_child
expect_answer child ".cause == \"running\" and .unit.name == \"main.handle\" and $piece.group == \"main.child\""
expect_answer child '.unit.name == "main.child"' --unit child
expect_answer lock '.unit.option == "loop:main.helper"' --unit loop
expect_answer lock '.unit.option == "wait:lock" and .cause == "lock"' --unit wait:lock
expect_exit 2 "no unit of work .* matches 'nope'" "$weft" explain --unit nope "$scratch/lock"

# A connection's idle reads are no part of its requests, and one that parks is tried twice.
read_once() {
    at "$1" 1 GO_SYSCALL_BEGIN + 'syscall.read;main.serve'
    at $(($1 + 1)) 1 GO_SYSCALL_END
}
on_connection() {
    rouse 1 1 2
    read_once 3
    at 10 1 GO_SYSCALL_BEGIN + 'syscall.Fsync;main.save;main.serve'
    at $((took + 10)) 1 GO_SYSCALL_END
    read_once $((took + 20))
    at $((took + 30)) 1 GO_BLOCK network 'net.Read;main.serve'
}
service connection on_connection
expect_answer connection '.unit.type == "loop" and .unit.latency_ns.count == 149 and .cause == "syscall"'

# Tasks come before goroutines. Their trace ids are shown, and can be asked for.
as_task() {
    at 5 0 GO_START "$g" +
    at 6 0 TASK_BEGIN "$n" 0 "${task:?}" main.handle
    at 7 0 TASK_SPAN "$n" 171 "$n" 205
    at 10 0 GO_SYSCALL_BEGIN + 'syscall.Fsync;main.save;main.handle'
    at $((took + n + 10)) 0 GO_SYSCALL_END
    at $((took + n + 20)) 0 TASK_END "$n" main.handle
    at $((took + n + 30)) 0 GO_DESTROY
}
heading=weft task=checkout service tasks as_task
expect_answer tasks '.unit.option == "task:checkout" and .worst[0].span_id == "00000000000000cd" and
    .worst[0].trace_id == "00000000000000ab000000000000006b"'
id=00000000000000ab0000000000000039
expect_answer tasks '[.worst[].task] == [57] and .cause == "syscall"' --trace-id $id
expect_answer tasks '[.worst[].task] == [57]' --trace-id "00-${id^^}-00000000000000cd-01"
"$weft" explain "$scratch/tasks" | grep -c "trace id $id" >/dev/null || fail "no trace id in the text"
expect_exit 2 'no task with the trace id' "$weft" explain --trace-id ${id/ab/ac} "$scratch/tasks"
expect_exit 2 'is not a trace id' "$weft" explain --trace-id 12 "$scratch/tasks"
expect_exit 2 'a Go trace holds no trace ids' "$weft" explain --trace-id $id "$scratch/lock"

# A task that sat in a queue is charged for the worker's earlier tasks as a wait on that worker.
queued() {
    at 5 0 GO_START "$g" +
    at 6 0 TASK_BEGIN $((2 * n)) 0 batch main.handle
    at 7 0 TASK_BEGIN $((2 * n + 1)) 0 job main.handle
    at 8 0 GO_DESTROY
    rouse 8 1 2
    at $((took + 10)) 1 TASK_END $((2 * n)) main.helper
    at $((took + 20)) 1 TASK_END $((2 * n + 1)) main.helper
    at $((took + 30)) 1 GO_BLOCK '"chan receive"' 'runtime.chanrecv1;main.helper'
}
service queue queued
expect_answer queue ".cause == \"channel\" and $(part channel) == 49900000" --unit job

# summary ends with the findings, and the command that it gives works, from a pipe too.
cp "$scratch/lock" "$scratch/a b's"
command=$("$weft" summary "$scratch/a b's" | tail -n 1)
PATH=$BUILD/bin:$PATH bash -c "$command" >"$scratch/out"
grep -q 'contended lock' "$scratch/out" || fail "'$command' did not explain"
"$weft" summary --json - <"$scratch/lock" >"$scratch/out"
expect_json "$scratch/out" '.findings[0] | .name == "lock" and .command == "weft explain FILE"'

# Too little to go on.
"$BUILD/tests/programs/build_trace" <tests/support/small.script >"$scratch/short"
service few in_syscall 10
for name in short few; do
    expect_answer $name '.findings == [] and (.verdict | test("Not enough to tell"))'
    "$weft" summary "$scratch/$name" | tail -n 1 | grep -q 'Not enough to tell' || fail "summary of $name"
done

# Escapes in names do not reach the terminal.
handler=$'main.\e[31mred' task=$'"\e]0;title\a"' heading=weft service escapes as_task
for command in explain summary; do
    "$weft" $command "$scratch/escapes" >"$scratch/out"
    ! grep -q $'\e' "$scratch/out" || fail "$command printed an escape"
    grep -qF '\x1b]0;title' "$scratch/out" || fail "$command lost the name"
done
