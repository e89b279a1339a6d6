# shellcheck shell=bash
# Scripted traces of a service on two Ps. Source it after script.sh.
#
# Request n is goroutine 1000 + n, and begins n tenths of a second in. One in fifty is slow.
# Goroutines 2 and 3 are there all along, for it to wait on.

# at MICROSECONDS THREAD EVENT...: counts from the start of the request.
at() {
    echo "$(((start + $1) * 1000)) ${*:2}"
}

# A scenario writes request $g, from its creation on, and takes $took microseconds over its trouble.
# service NAME SCENARIO [REQUESTS [SLOW_MICROSECONDS]] makes $scratch/NAME.
service() {
    start=0
    {
        echo "${heading:-}"
        echo 'procs 2'
        at 1 1 GO_STATUS_STACK 2 1 waiting 'runtime.chanrecv1;main.helper'
        at 2 1 GO_STATUS_STACK 3 1 waiting 'runtime.chanrecv1;main.other'
        for ((n = 1; n <= ${3:-150}; n++)); do
            g=$((1000 + n)) start=$((n * 100000)) took=$((n % 50 == 7 ? ${4:-50000} : 100))
            at 0 0 GO_CREATE "$g" "${handler:-main.handle}" main.accept
            $2
        done
    } >"${scratch:?}/script"
    "$BUILD/tests/programs/build_trace" <"$scratch/script" >"$scratch/$1"
}

# rouse MICROSECONDS THREAD G
rouse() {
    at "$1" "$2" GO_UNBLOCK "$3" + -
    at $(($1 + 1)) "$2" GO_START "$3" +
}

# Ends the request, whose wait was over 10 microseconds after its trouble.
resume() {
    at $((took + 20)) 0 GO_START "$g" +
    at $((took + 30)) 0 GO_DESTROY
}

in_syscall() {
    at 5 0 GO_START "$g" +
    at 10 0 GO_SYSCALL_BEGIN + 'syscall.Fsync;main.save;main.handle'
    at $((took + 10)) 0 GO_SYSCALL_END
    at $((took + 30)) 0 GO_DESTROY
}

# behind REASON PRIMITIVE [assisting]: the request waits for goroutine 2, which is busy.
behind() {
    rouse 1 1 2
    at 5 0 GO_START "$g" +
    at 10 0 GO_BLOCK "'$1'" "'$2;main.handle'"
    [ -z "${3:-}" ] || at 11 1 ASSIST_BEGIN 'runtime.mallocgc;main.decode;main.helper'
    [ -z "${3:-}" ] || at $((took + 9)) 1 ASSIST_END
    at $((took + 10)) 1 GO_UNBLOCK "$g" + 'main.release;main.helper'
    at $((took + 11)) 1 GO_BLOCK '"chan receive"' 'runtime.chanrecv1;main.helper'
    resume
}

behind_lock() { behind sync 'sync.(*Mutex).Lock'; }
behind_assist() { behind 'chan receive' runtime.chanrecv1 assisting; }
