#!/usr/bin/env bash
# The sanitizers define the same libc functions as libweft, and each compiler links them its own way.
# ThreadSanitizer must also know what the locks, contexts and descriptors put in order.
. tests/support/script.sh
. tests/support/static_libs.sh

make -s BUILD="$BUILD" "$BUILD"/lib/libweft.{a,so} >/dev/null

# build CC SANITIZER PROGRAM LIBRARY
build() {
    "$1" -O1 -g -fsanitize="$2" -D_GNU_SOURCE -I. -Iruntime/include -o "$scratch/$1-$2-$3-$4" \
        "tests/programs/$3.c" "$BUILD/lib/libweft.$4" -Wl,-rpath,"$BUILD/lib" "${libraries[@]}"
    built=$scratch/$1-$2-$3-$4
}

for cc in gcc clang; do
    for library in a so; do
        for sanitizer in address thread; do
            build $cc $sanitizer ordinary_calls $library
            expect_exit 0 '' timeout 120 "$built"
        done
    done
    build $cc thread ordering so
    expect_exit 0 '' timeout 120 "$built"
    expect_exit 66 'data race .* in write_under_read_lock' timeout 120 "$built" planted
done
