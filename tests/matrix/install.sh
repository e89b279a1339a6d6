#!/usr/bin/env bash
# make install, install-cli, uninstall and deb. tests/install/clean-debian goes further.
. tests/support/script.sh

run_make() {
    make BUILD="${BUILD#"$PWD"/}" "$@" >/dev/null
}

files_in() {
    (cd "$1" && find . ! -type d | sort)
}

prefix="$scratch/my tools/é"
run_make install PREFIX="$prefix"
cp -r tests/install/consumer "$scratch"
PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$prefix/lib/pkgconfig "$scratch/consumer/try"
readelf -d "$scratch/consumer/pc-shared" | grep -F '[libweft.so.0]'

# A second install replaces the first, and uninstall leaves only what was not weft's.
files_in "$prefix" >"$scratch/installed"
run_make install PREFIX="$prefix"
files_in "$prefix" | diff "$scratch/installed" -
touch "$prefix/include/weft/mine.h"
run_make uninstall PREFIX="$prefix"
expect_equal ./include/weft/mine.h "$(files_in "$prefix")"
expect_equal "$prefix/include/weft" "$(find "$prefix" -type d -name weft)"

# DESTDIR moves the files and is named in none of them.
run_make install PREFIX=/usr DESTDIR="$scratch/stage"
expect_equal usr "$(ls "$scratch/stage")"
! grep -rlF "$scratch/stage" "$scratch/stage" || fail "a file names DESTDIR"
expect_equal "" "$(find "$scratch/stage" -lname "$scratch/*")"
! grep rpath "$scratch/stage/usr/lib/pkgconfig/weft.pc" || fail "/usr/lib needs no run path"
run_make uninstall PREFIX=/usr DESTDIR="$scratch/stage"
expect_equal "" "$(files_in "$scratch/stage")"

run_make install-cli PREFIX="$scratch/cli"
expect_equal "bin share" "$(cd "$scratch/cli" && echo *)"
"$scratch/cli/bin/weft" --version
! readelf -d "$scratch/cli/bin/weft" | grep libweft || fail "the CLI needs the runtime"

# Between them the packages hold every file once.
run_make deb
for package in "$BUILD"/deb/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -t | grep -v '/$'
done | sed 's|^\./usr|.|; s|/[a-z0-9_]*-linux-gnu/|/|; s|\.1\.gz$|.1|; s|vendor-completions/_|site-functions/_|' |
    sort | diff <(sed "s|$prefix/|/usr/|" "$scratch/installed" | sort) -
dpkg-deb -f "$BUILD"/deb/weft_*.deb Depends | grep libglib2.0
! dpkg-deb -f "$BUILD"/deb/libweft0_*.deb Depends | grep libglib || fail "libweft links GLib"
