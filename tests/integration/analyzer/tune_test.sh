#!/bin/bash
# weft tune on logs whose right answers can be worked out by hand.
. tests/support/script.sh
. tests/support/gctrace.sh

log=$scratch/gc.log report=$scratch/report.json
tune() { "$weft" tune --json "$log" "$@" >"$report"; }
expect() {
    expect_json "$report" "def near(\$x): (. / \$x - 1 | fabs) < 0.06; def mib: . / 1048576;
        def found: [.diagnoses[].name]; $1"
}

# The same work takes cycles in inverse proportion to the room above the live heap.
gc_log >"$log"
tune --what-if GOGC=200 --what-if GOGC=50 --what-if GOGC=100 --what-if 'GOGC=off GOMEMLIMIT=1GiB'
expect '.recorded | .gogc == 100 and .inferred and .cycles == 60 and .limit_bytes == null'
expect '.recorded.allocated_bytes_per_second | mib | near(500)'
expect '.limit_bound == false and (.what_if | length) == 4'
expect '.what_if[0] | (.cycles | near(30)) and (.peak_heap_bytes | mib | near(300))'
expect '.what_if[0].gc_cpu_ns | near(30 * 41.4e6)'
expect '.what_if[1] | (.cycles | near(120)) and (.peak_heap_bytes | mib | near(150))'
expect '.what_if[2].cycles == 60'
expect '.what_if[3] | .limit_bound and .cycles >= 6 and .cycles <= 8 and .memory_bytes <= 1073741824'
expect 'all(.what_if[]; .range.cycles[0] < .cycles and .cycles < .range.cycles[1])'
expect '.verdict == "change" and .advice.gc_cpu_ns < .recorded.gc_cpu_ns / 2'
"$weft" tune "$log" >"$scratch/text"
expect_equal "    $(jq -r .advice.setting "$report")" "$(sed -n 3p "$scratch/text")"
"$weft" tune --markdown "$log" | grep -q '^| Setting | Cycles ' || fail "no Markdown table"

# The container and the budget bound the advice.
tune --memory 400MiB
expect '.advice | (.limit_bytes | mib) <= 360 and (.limit_bytes | mib) > 300 and .gogc > 100'
tune --cpu-budget 3%
expect '.advice | .gogc == 200 and .gc_cpu_share <= 0.03'
tune --cpu-budget 10%
expect '.verdict == "fine" and .advice == null'
tune --memory 400MiB --cpu-budget 0.1%
expect '.reason | test("No safe setting meets the budget")'
tune --memory 140MiB
expect '.verdict == "more_memory" and .advice == null'

# A short recording would fit under any GOGC, but the service behind it would not.
gc_log cycles=4 first=1 live=10 grow=30 >"$log"
tune
expect '.verdict == "change" and .advice.gogc <= 400'
expect '(.reason | capture("process (?<n>[0-9]+) MiB").n | tonumber) > 100 + .advice.gogc'
gc_log cycles=10 first=1 >"$log"
tune --what-if GOGC=10000 --what-if GOGC=off --what-if GOGC=200
expect '[.notes[] | capture("runs on, it would grow (?<size>.*)").size] ==
    ["to about 9.91 GiB.", "without bound."]'

for gogc in 25 50 130 400 1000; do
    gc_log gogc=$gogc wobble=10 >"$log"
    tune
    expect ".recorded.gogc == $gogc and .limit_bound == false"
done

# A level goal over a moving live heap is a limit's, and under it GOGC changes nothing.
gc_log cap=160 wobble=10 >"$log"
tune --what-if GOGC=400 --what-if GOMEMLIMIT=off
expect '.limit_bound and (found | index("limit_bound")) and (found | index("thrashing") | not)'
expect '(.what_if[0].cycles | near(60)) and (.what_if[1].cycles | near(36))'
expect '.advice.limit_bytes > .recorded.limit_bytes'
tune --recorded GOGC=100,GOMEMLIMIT=260MiB --what-if GOMEMLIMIT=260MiB
expect '(.recorded.inferred | not) and (.what_if[0].cycles | near(60))'

gc_log cap=104 wobble=3 every=0.05 >"$log"
tune
expect '.limit_bound and (found | index("thrashing")) and (.advice.thrashes | not)'
tune --what-if GOGC=100,GOMEMLIMIT=off
expect '.what_if[0].peak_heap_bytes | mib | near(206)'

# Under a limit below the live heap, each cycle still lets a little under a tenth of it through.
gc_log during=20 live=120 every=2 >"$log"
tune --what-if GOMEMLIMIT=90MiB
expect '.what_if[0] | .thrashes and .cycles > 8400 / 12 and .cycles < 8400 / 7'

gc_log >"$log" # nothing was allocated while marking, but there is time for it
tune --what-if GOMEMLIMIT=90MiB
expect '.what_if[0] | .thrashes and (.cycles | near(6000 / 8))'

gc_log every=20 >"$log"
tune
expect '.verdict == "fine" and .advice == null and .diagnoses == []'
tune --memory 1GiB
expect '.verdict == "guard" and .advice.gogc == 100 and .advice.limit_bytes != null'
tune --memory 230MiB
expect '.verdict == "change" and (.advice.memory_bytes | mib) < 230'

diagnosed() {
    local name=$1
    shift
    gc_log "$@" >"$log"
    tune
    expect "found == $name"
}
diagnosed '["assist_bound"]' assist=60
diagnosed '["growing_heap"]' grow=3
diagnosed '["long_pauses", "cpu_starved"]' pause=12
diagnosed '["tiny_heap"]' live=4 every=0.01 mark=1 assist=0
expect 'any(.notes[]; test("whole MiB"))'
diagnosed '["forced_cycles"]' forced=1
expect '.verdict == "too_little_data" and .advice == null'
tune --what-if GOGC=800
expect '.what_if[0].cycles == 60'

gc_log cycles=2 >"$log"
tune --what-if GOGC=50
expect '.verdict == "too_little_data" and (.what_if[0].range.cycles | .[1] >= 2 * .[0])'

# The two-minute timer collects an idle program whatever GOGC is.
gc_log every=121 cycles=20 >"$log"
tune --what-if GOGC=800
expect '.verdict == "fine" and (.what_if[0].cycles | near(20))'

# No rate spans two runs, or a gap.
{ gc_log first=5000 && gc_log first=100 && gc_log first=900; } >"$log"
tune --what-if GOGC=200
expect '.recorded | .runs == 2 and (.allocated_bytes_per_second | mib | near(500))'
expect '.what_if[0].cycles | near(90)'

# --verify hands each run its settings.
cat >"$scratch/program" <<'END'
#!/bin/bash
. tests/support/gctrace.sh
[[ $GODEBUG == madvdontneed=1,gctrace=1 ]] || exit 3
echo "the program's own output"
gc_log gogc="${GOGC:-100}" cycles=$((6000 / ${GOGC:-100})) >&2
END
chmod +x "$scratch/program"
env -u GOGC -u GOMEMLIMIT GODEBUG=madvdontneed=1 \
    "$weft" tune --json --verify --what-if GOGC=50 -- "$scratch/program" >"$report" 2>"$scratch/err"
expect '[.verify[].role] == ["current", "advised", "what if"] and .verify[0].measured.cycles == 60'
# shellcheck disable=SC2016 # the variable is jq's
expect 'all(.verify[1:][]; .measured.cycles as $n | $n == 6000 / .gogc and (.predicted.cycles | near($n)))'
expect_exit 2 'exited with status 3' "$weft" tune --verify -- "$scratch/program"
expect_exit 2 'printed no gc line' "$weft" tune --verify -- true
expect_exit 2 'cannot run' "$weft" tune --verify -- "$scratch/absent"
expect_exit 2 'GOGC=lots is malformed' env GOGC=lots "$weft" tune --verify -- true

expect_exit 2 'GOGC=1.5 is malformed; give' "$weft" tune "$log" --what-if GOGC=1.5
expect_exit 2 'GOMEMLIMIT=1GB is malformed.*GiB' "$weft" tune "$log" --what-if GOMEMLIMIT=1GB
expect_exit 2 'not a GC setting' "$weft" tune "$log" --what-if GOMAXPROCS=2
expect_exit 2 'not a setting' "$weft" tune "$log" --what-if 200
expect_exit 2 'not a percentage' "$weft" tune "$log" --cpu-budget 0.05
echo 'listening on :8080' >"$log"
expect_exit 2 'no gc line.*GODEBUG=gctrace=1' "$weft" tune "$log"
{ gc_log && printf 'gc 160 @32.000s 1%%: 0.05+4'; } >"$log"
expect_exit 0 'left out 1 gc line' "$weft" tune --json "$log"
expect_json "$scratch/out" '.complete == false and .recorded.cycles == 60'
