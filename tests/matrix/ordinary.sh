#!/usr/bin/env bash
# Ordinary C under constant preemption and collection, with the library and the programs built by
# each compiler at each level, and linked each way.
. tests/support/script.sh
. tests/support/static_libs.sh

for cc in gcc clang; do
    for opt in -O0 -O2 '-O3 -flto'; do
        variant=$BUILD/matrix/$cc${opt// /}
        make -s -j"$(nproc)" BUILD="$variant" CC="$cc" OPT="$opt" \
            "$variant"/lib/libweft.{a,so} >/dev/null
        read -ra flags <<<"$opt -std=c11 -D_GNU_SOURCE -pthread -I. -Iruntime/include"
        # As distributions build, which has the program call libc by its other names.
        [ "$opt" = -O0 ] || flags+=(-D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64)
        for program in ordinary_state ordinary_calls; do
            "$cc" "${flags[@]}" -c -o "$scratch/$program.o" "tests/programs/$program.c"
            for library in a so; do
                built=$scratch/$program-$cc${opt// /}-$library
                "$cc" "${flags[@]}" -o "$built" "$scratch/$program.o" \
                    "$variant/lib/libweft.$library" -Wl,-rpath,"$variant/lib" "${libraries[@]}"
                expect_exit 0 '' timeout 120 "$built"
            done
        done
    done
done
