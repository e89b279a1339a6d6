#!/usr/bin/env bash
# gdb, the sanitizers and valgrind on programs that link the ordinary library.
. tests/support/script.sh
. tests/support/static_libs.sh
mistakes=$BUILD/tests/programs/mistakes

expect_gdb() {
    gdb -batch -nx -ex 'source runtime/debug/weft-gdb.py' "$@" -ex 'info goroutines' \
        -ex 'goroutine all bt' >"$scratch/gdb" 2>&1 || true
    for pattern in '^ +1 (running|syscall) +make_mistake$' ' chan receive +wait_for_message$' \
        '^#[0-9]+ .* wait_for_mutex \(.*mistakes.c' '^#[0-9]+ .* trap \(.*mistakes.c'; do
        grep -Eq "$pattern" "$scratch/gdb" || fail "no '$pattern' in: $(cat "$scratch/gdb")"
    done
}
expect_gdb "$mistakes" -ex 'run trap' -ex "goroutine-core $scratch/core"
expect_gdb "$mistakes" "$scratch/core"

expect_exit 139 'segmentation fault at address 0' prlimit --core=0 "$mistakes" null_pointer
grep -q '^null_pointer(' "$scratch/err" || fail "no stack in: $(cat "$scratch/err")"

right_programs=(tests/stress/{chan,sched}_test.c tests/unit/chan/{chan,select}_test.c tests/unit/sync/mutex_test.c)

# build SOURCE COMPILER FLAG...
build() {
    local source=$1
    shift
    # shellcheck disable=SC2046 # one word for each flag
    "$@" -g -O1 -D_GNU_SOURCE -I. -Iruntime/include -o "$scratch/program" "$source" \
        $([[ $source != *_test.c ]] || echo tests/support/test.c) "$BUILD"/obj/{runtime,formats}.a \
        $(pkg-config --libs check) "${libraries[@]}"
}

for compiler in gcc clang; do
    build tests/programs/mistakes.c "$compiler" -fsanitize=address
    expect_exit 1 'heap-use-after-free .* in use_after_free' "$scratch/program" use_after_free

    build tests/programs/mistakes.c "$compiler" -fsanitize=thread
    for procs in 1 2; do
        expect_exit 66 'data race .* in add_racily' env GOMAXPROCS=$procs "$scratch/program" race
    done
    for source in "${right_programs[@]}"; do
        build "$source" "$compiler" -fsanitize=thread
        expect_exit 0 '' env TSAN_OPTIONS=halt_on_error=1 "$scratch/program"
    done
done

valgrind=(valgrind -q --fair-sched=yes --error-exitcode=9)
expect_exit 9 'at .*: use_after_free' "${valgrind[@]}" "$mistakes" use_after_free
for program in stress/chan_test stress/sched_test; do
    expect_exit 0 '' "${valgrind[@]}" --exit-on-first-error=yes "$BUILD/tests/$program"
done
