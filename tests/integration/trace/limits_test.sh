#!/usr/bin/env bash
# The limits of recording, as docs/limits.md gives them.
. tests/support/script.sh
. tests/support/recording.sh

cd "$scratch"

# Within a second of CPU and 256 MiB, of which a sanitizer would reserve far more.
capped() (
    [[ $BUILD == *san* ]] || ulimit -t 1 -v $((256 << 10))
    exec "$@"
)

expect_exit 2 'from 1MiB to 16GiB' capped "$weft" record -o trace --ring 17GiB -- true
expect_exit 2 'from 1MiB to 16GiB' capped "$weft" record -o trace --ring 1023KiB -- true
expect_exit 2 'from 1MiB to 16GiB' capped env WEFT_RING=1e30 "$traced" die return
[[ $BUILD == *san* ]] || expect_exit 2 'make the ring.*ulimit' capped "$weft" record -o trace --ring 16GiB -- true
expect_exit 2 'not a trigger' capped "$weft" record -o trace --ring 1M --triggers "task=$(printf %058d 1)s" -- true
expect_exit 2 'up to a day' capped "$weft" record -o trace --seconds 86401 127.0.0.1:1
expect_exit 2 'not a short text' capped "$weft" record -o trace -H @<(yes 'A: b') 127.0.0.1:1
touch trace.ring trace.ring.{1..9}
expect_exit 2 'earlier crashes' capped "$weft" record -o trace --ring 1MiB -- true
[ ! -e trace ] || fail "a refusal left a trace"

# with_word OFFSET BYTES: a copy of the ring, with a field of its header changed.
with_word() {
    cp traced.ring changed.ring
    printf %b "$2" | dd of=changed.ring bs=1 seek="$1" conv=notrunc status=none
}
cap_offset=16 head_offset=640
expect_exit 137 '' env WEFT_RING=1MiB "$traced" die kill
with_word $cap_offset '\0\0\0\0\10'
expect_exit 2 'not a ring' capped "$weft" recover -o trace changed.ring
with_word $cap_offset '\0\0\0\0\4'
expect_exit 2 'cut short' capped "$weft" recover -o trace changed.ring
with_word $head_offset '\0\0\4'
expect_exit 0 'part of its history is left out' "$weft" recover -o trace changed.ring
expect_logged trace 'last words'

ASAN_OPTIONS=handle_segv=0 expect_exit 2 wrote "$weft" record -o trace -- "$traced" die overflow
"$weft" dump --json --stacks trace | grep deeper | tail -1 >deepest.json
expect_json deepest.json '.stack | length > 120 and length <= 128'
