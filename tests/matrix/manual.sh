#!/usr/bin/env bash
# Compiles the manual's C examples against an installed weft, and runs them.
. tests/support/script.sh

make BUILD="${BUILD#"$PWD"/}" install PREFIX="$scratch/prefix" >/dev/null
read -ra flags < <(PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig pkg-config --cflags --libs weft-debug)
tests/manual/extract "$scratch" ./*.md docs/*.md

cd "$scratch"
for source in *.c; do
    echo "$source"
    gcc -Wall -Werror -Wno-unused -o example "$source" "${flags[@]}"
    ./example &
    # A server runs until it is told to stop, which it can be once it has its socket.
    if grep -q weft_accept "$source"; then
        while kill -0 $! && [ -z "$(find "/proc/$!/fd" -lname 'socket:*')" ]; do sleep 0.01; done
        kill $! || true
    fi
    wait $!
done
