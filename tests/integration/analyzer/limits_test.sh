#!/bin/bash
# A trace at each stated limit is read, and one past it is refused or read as damage.
. tests/support/script.sh

# outcome STATUS PATTERN COUNT AWK: the program prints a script, for a COUNT that is `n` in it.
outcome() {
    awk -v n="$3" "BEGIN { print \"procs 1\n1 0 GO_STATUS 1 0 running\"; $4 }" |
        "$BUILD/tests/programs/build_trace" >"$scratch/trace"
    expect_exit "$1" "$2" "$weft" summary --json "$scratch/trace"
    [ -n "$2" ] || expect_json "$scratch/out" .complete
}

procs='print 9, 1, "PROC_STATUS", n - 1, "running"'
outcome 0 '' 4096 "$procs"
outcome 0 damaged 4097 "$procs"

frames='printf "9 0 GO_BLOCK sleep f"; while (--n) printf ";f"; print ""'
outcome 0 '' 1024 "$frames"
outcome 0 damaged 1025 "$frames"

days='printf "%.0f 0 HEAP_ALLOC 1\n", n * 86400e9'
outcome 0 '' 52 "$days"
outcome 0 damaged 53 "$days"

# A batch of one HEAP_ALLOC for each thread, as bytes: a script of so many takes seconds to build.
threads() {
    printf 'go 1.26 trace\0\0\0\1\1\1\1\3\62\10\177'
    LC_ALL=C awk -v n="$1" 'BEGIN { while (n--)
        printf "\1\1%c%c%c\1\3%%\1\1", 128 + n % 128, 128 + int(n / 128) % 128, 1 + int(n / 16384) }'
    printf '\64'
}
"$weft" summary --json <(threads 65536) >"$scratch/out"
expect_json "$scratch/out" '.complete and .events == 65536'
expect_exit 2 '65,536 threads' "$weft" summary <(threads 65537)

gaps='for (g = 2; g < 10000; g++) print g, 0, "GO_CREATE", g, "f f"
      for (t = 1; t <= n; t++) print "generation\n" t * 100000, 0, "GO_DESTROY_SYSCALL"'
outcome 0 damaged 10 "$gaps"
outcome 2 'too many gaps' 600 "$gaps"
