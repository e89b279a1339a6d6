# shellcheck shell=bash
# gc_log [NAME=VALUE]...: prints the gctrace log of an imaginary program on 4 Ps, simple enough to
# work out by hand. Each cycle ends exactly at its goal.
#
#   cycles, first   how many, and the number of the first
#   live, grow      the live heap in MiB, and what each cycle adds to it
#   wobble          how far it swings, in MiB
#   gogc, cap       GOGC, and the goal in MiB that a memory limit allows
#   during          what is allocated while marking, in MiB
#   every           seconds between cycles
#   pause, mark     each pause and the mark phase, in ms
#   assist          assist CPU in ms; background marking takes one P for the whole phase
#   forced          1 if the program asks for every cycle
#   prefix          begins every line
gc_log() {
    local assignments=() assignment
    for assignment in cycles=60 first=100 live=100 grow=0 wobble=0 gogc=100 cap=1e9 every=0.2 \
        pause=0.05 mark=40 assist=1 during=0 forced=0 prefix= "$@"; do
        assignments+=(-v "$assignment")
    done
    LC_ALL=C awk "${assignments[@]}" 'BEGIN {
        before = live
        for (i = 0; i < cycles; i++) {
            now = live + grow * i + wobble * sin(i * 1.7)
            goal = before * (1 + gogc / 100)
            if (goal > cap) goal = cap > before ? cap : before
            heap = forced ? now + 1 : goal
            printf "%sgc %d @%.3fs 1%%: %.3f+%.3f+%.3f ms clock, %.3f+%.3f/%.3f/0+%.3f ms cpu, ",
                prefix, first + i, (first + i) * every, pause, mark, pause, 4 * pause, assist, mark,
                4 * pause
            printf "%d->%d->%d MB, %d MB goal, 0 MB stacks, 0 MB globals, 4 P%s\n",
                heap - during, heap, now, goal, forced ? " (forced)" : ""
            before = now
        }
    }'
}
