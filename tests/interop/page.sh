#!/usr/bin/env bash
# The report in Chromium: of a trace with hostile names, of a very short one, and of a log.
source tests/support/script.sh
source tests/support/service.sh

make -s "${BUILD#"$PWD"/}/tests/programs/build_trace"
# shellcheck disable=SC2016 # the backticks are part of the name
handler='"main.</script><img src=x onerror=alert(1)>`id`'$'\e[31m"' service busy behind_assist
"$BUILD/tests/programs/build_trace" <tests/support/small.script >"$scratch/short"
GODEBUG=gctrace=1 "$BUILD/samples/cache" >/dev/null 2>"$scratch/log"
for name in busy short log; do
    "$weft" report -o "$scratch/$name.html" "$scratch/$name"
done
python3 -B tests/interop/page/use.py "$scratch"
