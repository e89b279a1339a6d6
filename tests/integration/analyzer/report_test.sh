#!/usr/bin/env bash
# The report's data. tests/interop/page.sh opens the page in a browser.
source tests/support/script.sh
source tests/support/service.sh

data_of() {
    sed -n 's|^<script id="data"[^>]*>\(.*\)</script>$|\1|p' "$1" >"$scratch/data"
}

handler='main.</script><b>x' service trace behind_assist
"$weft" report -o "$scratch/page.html" - <"$scratch/trace"
data_of "$scratch/page.html"
expect_json "$scratch/data" '.explain.cause == "assist" and (.plots | length == 9) and
    .explain.unit.name == "main.</script><b>x" and (.chart.closeups[0].procs | length == 2) and
    (.flames[] | select(.title == "Mark assists") | .tree[2][0] == "main.helper")'
! grep -q '<b>x' "$scratch/page.html" || fail "a name is in the page as markup"

expect_exit 0 'lacks plots: gnuplot is not on PATH' env PATH=/nowhere "$weft" report -o "$scratch/page.html" "$scratch/trace"
data_of "$scratch/page.html"
expect_json "$scratch/data" '.plots == [] and .explain.cause == "assist"'

echo 'not a trace' >"$scratch/text"
expect_exit 2 . "$weft" report -o "$scratch/none.html" "$scratch/text"
[ ! -e "$scratch/none.html" ] || fail "a page was left behind"
