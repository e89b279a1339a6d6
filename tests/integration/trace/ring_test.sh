#!/usr/bin/env bash
# The ring: its cap, snapshots, triggers, and recovery from its file.
. tests/support/script.sh
. tests/support/recording.sh

out=$scratch/out.trace
cap=$((1 << 20))
cd "$scratch"

grown=$("$traced" wrap 1000000 "$out")
[ "$grown" -lt 1024 ] || [[ $BUILD == *san* ]] || fail "memory grew by $grown KiB"
[ "$(stat -c %s "$out")" -le $cap ] || fail "the snapshot is over the cap"
"$weft" summary --json "$out" >summary.json 2>/dev/null
expect_json summary.json '.events > 1000 and .goroutines.created < 500000 and .dropped_bytes == 0'

# Stacks that find the table full count as lost, and their events are kept.
expect_exit 0 'or their stacks, were lost' "$weft" record -o "$out" --ring 1MiB -- "$traced" distinct 1000
"$weft" summary --json "$out" >summary.json 2>/dev/null
expect_json summary.json '.lost_events >= 400 and .goroutines.created >= 1000'

# A program holds its ring whatever it closes.
expect_exit 2 'still running' env WEFT_RING=1MiB WEFT_RING_FILE=held.ring "$traced" closing \
    "WEFT_RING= '$weft' recover -o held.trace held.ring"

mkdir many
"$traced" snapshots 50 many
expect_equal 50 "$(find many -name '*.trace' -size -1025k | wc -l)"

# triggered TRIGGERS ROUNDS: leaves its snapshots, and nothing else, in ./saved.
triggered() {
    rm -rf saved
    WEFT_RING=8MiB WEFT_SNAPSHOTS=saved WEFT_TRIGGERS=$1 "$traced" slow "$2" 2>/dev/null
    [ ! -e traced.ring ] || fail "a clean exit left the ring's file"
}

while read -r trigger cause event; do
    triggered "$trigger" 3
    expect_equal 1 "$(find saved -type f | wc -l)"
    expect_events saved/*-"$cause".snapshot.trace \
        "any(.event == \"$event\") and any(.cause == \"$cause\")"
done <<'END'
task=20ms slow-task TASK_END
region=20ms slow-region REGION_END
pause=1ns long-pause STW_END
delay=1ns long-delay GO_START
goroutines=50 goroutines GO_CREATE
END
triggered task=1h 1
expect_equal '' "$(ls saved)"
WEFT_RING=8MiB WEFT_SNAPSHOTS=$PWD/new//deep/ WEFT_TRIGGERS=task=20ms "$traced" slow 3 2>/dev/null
expect_equal 1 "$(find new/deep -type f | wc -l)"

mkdir -p kept
echo old | tee kept/traced-20200101T000000.000Z-1-signal.snapshot.trace >kept/notes.snapshot.trace
WEFT_RING=8MiB WEFT_SNAPSHOTS=kept WEFT_TRIGGERS='task=1ms, interval=1ms, budget=1' \
    "$traced" slow 3 2>/dev/null
expect_equal 'notes.snapshot.trace 2' "$(cd kept && echo notes* "$(find . -type f | wc -l)")"

expect_exit 2 "WEFT_RING: 'lots' is not a size" env WEFT_RING=lots "$traced" die return
expect_exit 2 "WEFT_TRIGGERS: 'tusk=1s'" env WEFT_TRIGGERS=tusk=1s "$traced" die return
expect_exit 0 'will not survive a crash' env WEFT_RING=1M WEFT_RING_FILE=/no/such "$traced" die return

# A restart leaves the last crash's ring alone.
expect_exit 137 '' env WEFT_RING=1MiB "$traced" die kill
expect_equal "600 $cap" "$(stat -c '%a %s' traced.ring)"
cp traced.ring first.ring
expect_exit 137 '' env WEFT_RING=1MiB "$traced" die kill
expect_exit 0 wrote "$weft" recover -o "$out" traced.ring
expect_summary "$out" .recovered
expect_logged "$out" 'last words'
cmp first.ring traced.ring
[ -e traced.ring.1 ] || fail "the second crash left no ring"

# The program outlives record, and then is killed too.
has_snapshot() {
    compgen -G 'traced-*-signal.snapshot.trace' >/dev/null
}
"$weft" record -o "$out" --ring 64MiB -- "$traced" markers marks 2>/dev/null &
await has_marker marks
program=$(marker_field marks 0)
trap 'kill -KILL "$program" 2>/dev/null || true; rm -rf "$scratch"' EXIT
kill -USR2 $!
await has_snapshot
kill -KILL $!
expect_exit 137 '' wait $!
expect_exit 2 'still running' "$weft" recover -o "$out" "$out.ring"
kill -KILL "$program"
await is_gone "$program"
expect_exit 0 wrote "$weft" recover -o "$out" "$out.ring"
expect_logged "$out" "$(marker_field marks 1)"

head -c 5000 first.ring >cut.ring
expect_exit 2 'cut short' "$weft" recover -o "$out" cut.ring
expect_exit 2 'not a ring' "$weft" recover -o "$out" summary.json
expect_exit 2 'would be overwritten' "$weft" recover -o first.ring first.ring
expect_exit 2 'cannot read' "$weft" recover -o "$out" missing.ring
