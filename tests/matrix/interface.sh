#!/usr/bin/env bash
# What a user's compiler and linker see: the libraries' names and the headers.
. tests/support/script.sh

names() {
    nm --defined-only --extern-only --just-symbols --without-symbol-versions "$@" | sort -u
}

names -D "$(cc -print-file-name=libc.so.6)" >"$scratch/libc"
for library in "$BUILD"/lib/*.a; do
    names "$library" >"$scratch/static"
    names -D "${library%.a}.so" | diff "$scratch/static" -
    expect_equal "" "$(grep -v '^weft_' "$scratch/static" | comm -23 - "$scratch/libc")"
    grep '^weft_' "$scratch/static"
done | sort >"$scratch/exported"

grep -rhow 'weft_[a-z0-9_]*' runtime/include | sort -u >"$scratch/declared"
expect_equal "" "$(comm -23 "$scratch/exported" "$scratch/declared")"

# Each header stands alone, and twice over.
for header in $(cd runtime/include && find . -name '*.h' -printf '%P\n'); do
    printf '#include <%s>\n' "$header" "$header" >"$scratch/${header##*/}.c"
    echo "typedef int not_empty;" >>"$scratch/${header##*/}.c"
done
strict=(-Werror -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wundef -Wcast-qual -Iruntime/include)
for compiler in gcc clang; do
    for language in "c -std=c11 -Wstrict-prototypes" "c -std=c17" "c++ -std=c++17"; do
        # shellcheck disable=SC2086 # several words
        "$compiler" "${strict[@]}" -fsyntax-only -x $language "$scratch"/*.h.c
    done
done

# From C++ every function keeps its C name, and none that the headers declare is missing.
gcc -Iruntime/include -fsyntax-only -aux-info "$scratch/prototypes" -x c - < <(cat "$scratch"/*.h.c)
{
    cat "$scratch"/*.h.c
    echo 'void (*volatile taken)();'
    echo 'int main() {'
    grep 'runtime/include.* extern ' "$scratch/prototypes" | grep -o '\<weft_[a-z0-9_]* ([^*]' |
        sed 's/ (.//; s/.*/taken = (void (*)())\&&;/'
    echo '}'
} >"$scratch/all.cpp"
grep -q weft_chan_make "$scratch/all.cpp"
g++ -std=c++17 -Iruntime/include -o "$scratch/all" "$scratch/all.cpp" "$BUILD"/lib/*.so
