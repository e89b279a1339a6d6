#!/usr/bin/env bash
# The channel macros refuse an element of the wrong type.
. tests/support/script.sh

compile() {
    cc -std=c11 -fsyntax-only -Iruntime/include -x c - <<END
#include <weft.h>
struct point { int x, y; };
void use(WEFT_CHAN_OF(int) *ch, int right, long wrong, struct point point) { $1; }
END
}

expect_exit 0 '' compile 'WEFT_SEND(*ch, right); WEFT_RECV(*ch, &right); WEFT_CASE_SEND(*ch, &right)'
expect_exit 1 'error' compile 'WEFT_SEND(*ch, point)'
for macro in WEFT_RECV WEFT_RANGE WEFT_CASE_SEND WEFT_CASE_RECV; do
    expect_exit 0 '' compile "$macro(*ch, &right)"
    expect_exit 1 'error' compile "$macro(*ch, &wrong)"
done
