#!/bin/bash
# protobuf's own decoder reads the Perfetto export, whatever the length of a packet.
. tests/support/script.sh

decoded=$scratch/decoded
for length in 1 100 127 128 1000; do
    message=$(printf "%0${length}d" 7)
    sed "s/\"hello <b>\"/$message/; s/ parse / name$message /" tests/support/small.script |
        "$BUILD/tests/programs/build_trace" | "$weft" export --format perfetto - |
        protoc-c --decode perfetto.Trace tests/support/perfetto.proto >"$decoded"
    grep -q "string_value: \"$message\"" "$decoded" || fail "no log message of $length bytes"
    grep -q "name: \"name$message\"" "$decoded" || fail "no region with a name of $length bytes"
done

! grep -Eq '^ *[0-9]+[: ]' "$decoded" || fail "a field is not one of Perfetto's"
expect_equal "$(grep -c 'type: BEGIN' "$decoded")" "$(grep -c 'type: END' "$decoded")"
expect_equal "$(sed -n 's/^ *flow_ids: //p' "$decoded")" "$(sed -n 's/^ *terminating_flow_ids: //p' "$decoded")"
grep -q 'counter_value: 3500000' "$decoded" || fail "the heap is not counted"
