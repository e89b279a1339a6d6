#!/usr/bin/env bash
. tests/support/script.sh

expect_exit 0 '' "$BUILD/samples/models"
expect_equal 3 "$(grep -c checksum "$scratch/err")"
expect_equal 1 "$(awk '/checksum/ { print $3 }' "$scratch/err" | sort -u | wc -l)"

read -r each one _ < <(sed -n 's/^Threads that ran tasks//p' "$scratch/out")
[ "$each" -ge 32 ] || fail "32 locked tasks ran on $each threads"
expect_equal 1 "$one"
read -r each one _ < <(sed -n 's/^Ps //p' "$scratch/out")
expect_equal '32 1' "$each $one"
