#!/usr/bin/env bash
# The roots hold whatever the compiler does to the program, and sanitizers understand the heap.
# shellcheck source=tests/support/script.sh
. tests/support/script.sh

BUILD=${BUILD#"$PWD"/}
make -s BUILD="$BUILD" "$BUILD/lib/libweft.a" "$BUILD/lib/libweft.so" "$BUILD/obj/test-support.a" >/dev/null
# shellcheck source=tests/support/static_libs.sh
. tests/support/static_libs.sh
read -ra check <<<"$(pkg-config --libs check)"
static=("$BUILD/lib/libweft.a")
shared=(-L"$BUILD/lib" -lweft "-Wl,-rpath,$(realpath "$BUILD/lib")")

# build COMPILER SOURCE OPTIONS...
build() {
    "$1" -std=c11 -g -D_GNU_SOURCE -I. -Iruntime/include -pthread -o "$scratch/program" "${@:2}" \
        "$BUILD/obj/test-support.a" "${check[@]}" "${libraries[@]}"
}

passes() {
    build "$@"
    "$scratch/program" >"$scratch/log" 2>&1 || fail "$*: $(cat "$scratch/log")"
}

for compiler in gcc clang; do
    passes $compiler tests/unit/gc/roots_test.c -O0 "${static[@]}"
    passes $compiler tests/unit/gc/roots_test.c -O2 "${shared[@]}"
    passes $compiler tests/unit/gc/roots_test.c -O3 -flto "${static[@]}"
    passes $compiler tests/unit/iface/iface_test.c -O3 -flto "${shared[@]}"
    for level in -O0 '-O3 -flto'; do
        # shellcheck disable=SC2086 # the level is two words
        passes $compiler tests/stress/gc/shadow_test.c $level "$BUILD"/obj/{runtime,formats}.a
    done
done

build gcc tests/programs/gc_misuse.c -O1 -fsanitize=address "${static[@]}"
expect_exit 0 '' "$scratch/program" churn
expect_exit 1 'AddressSanitizer: use-after-poison' "$scratch/program" use-after-free
passes gcc tests/stress/gc/shadow_test.c -O1 -fsanitize=thread "$BUILD"/obj/{runtime,formats}.a
