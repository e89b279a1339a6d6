/* Idle Ps mark, so during the phase every P is either marking or running the program:
 *
 *     Ps * wall time = marking CPU + the program's CPU
 *
 * The program's part goes with the bytes that it allocates. One recorded phase therefore gives the
 * CPU that a byte takes, and from that the length of the phase at any other pace. */
#include "analyzer/analysis/tune/marking.h"

#include <math.h>

#include "analyzer/base/units.h"

/* A cycle that used this much of its runway was held back by it. */
#define RAN_OUT_SHARE 0.7

/* Bursts cause some assists on the longest runway. */
#define BURST_ASSIST_SHARE 0.02

/* What the recorded phase would have been with nobody made to wait. The program then takes the Ps
 * that its rate of allocation needs, and workers have the rest. */
static void release_assists(const struct gctrace_cycle *line, double bytes_per_ns, double *traits)
{
    const double most_gain = 4;
    double procs = line->procs, work = traits[MARK_CPU_NS], wall = traits[UNAIDED_NS];
    double allocated = traits[UNAIDED_BYTES], assists = (double)line->assist_cpu_ns;
    double program_ns = MAX(procs * wall - work, 0.02 * procs * wall);
    double program_procs = program_ns / allocated * bytes_per_ns;
    double background_procs = PACER_BACKGROUND_SHARE * procs;
    double worker_procs =
        MAX(MAX(background_procs, procs - program_procs), (work - assists) / wall);

    double bursts = MIN(assists / work, BURST_ASSIST_SHARE);
    double gain = (procs * work * (1 - bursts) / worker_procs - work) / program_ns;
    /* The assists show that the runway fell short, even where the times do not. */
    gain = CLAMP(gain, 1 + PACER_BACKGROUND_SHARE * assists / work, most_gain);
    traits[PACE] = 1 / gain;
    traits[UNAIDED_BYTES] = gain * allocated;
    traits[UNAIDED_NS] = wall + (gain - 1) * program_ns / procs;
    traits[UNAIDED_ASSIST_SHARE] = bursts;
    traits[UNAIDED_IDLE_SHARE] =
        (1 - bursts) * MAX(share_of((double)line->idle_cpu_ns, work - assists),
                           1 - background_procs / worker_procs);
}

void marking_describe(const struct gctrace_cycle *line, double bytes_per_ns, double *traits)
{
    double capacity = MAX((double)line->mark_ns * line->procs, 1);
    double assists = (double)line->assist_cpu_ns, idle = (double)line->idle_cpu_ns;
    double allocated = bytes_between(line->start_bytes, line->end_bytes);
    double runway = bytes_between(line->start_bytes, line->goal_bytes);

    traits[CONS_MARK] = pacer_cons_mark(
        (uint64_t)allocated, (uint64_t)(traits[REACHABLE_BYTES] + traits[ROOT_BYTES]),
        PACER_BACKGROUND_SHARE + assists / capacity, idle / capacity);
    traits[OVERRUN] = runway > 0 ? CLAMP(allocated / runway, 1, 2) : 1;
    traits[PAUSE_NS] = (double)line->pause_cpu_ns / line->procs;
    traits[MARK_CPU_NS] = assists + (double)line->background_cpu_ns + idle;
    traits[PACE] = 1;
    traits[IDLE_SHARE] = traits[UNAIDED_IDLE_SHARE] = share_of(idle, traits[MARK_CPU_NS]);
    traits[UNAIDED_ASSIST_SHARE] = share_of(assists, traits[MARK_CPU_NS]);
    traits[UNAIDED_BYTES] = allocated;
    traits[UNAIDED_NS] = (double)line->mark_ns;
    bool ran_out = line->goal_bytes && allocated > 0 && allocated >= RAN_OUT_SHARE * runway;
    if (ran_out && assists > 0 && line->mark_ns > 0)
        release_assists(line, bytes_per_ns, traits);
}

double marking_crowding(const struct gc_cycle *cycles, size_t count)
{
    double wall = 0, program = 0;
    for (const struct gc_cycle *at = cycles; at < cycles + count; at++) {
        wall += (double)at->line.mark_ns;
        program += (double)at->line.mark_ns * at->line.procs -
                   (double)(at->line.background_cpu_ns + at->line.idle_cpu_ns);
    }
    double busy_procs = share_of(program, wall);
    bool lone_goroutine = busy_procs > 0.9 && busy_procs < 1.5;
    return lone_goroutine ? 0.4 : 3;
}

/* Passes through what was recorded, on its way from none at a standstill to the unaided share. */
static double idle_share(const double *traits, double pace, double crowding)
{
    double recorded = traits[IDLE_SHARE];
    if (pace >= 1)
        return traits[UNAIDED_IDLE_SHARE];
    if (pace <= traits[PACE])
        return recorded * pow(pace / traits[PACE], crowding);
    return recorded +
           (traits[UNAIDED_IDLE_SHARE] - recorded) * (pace - traits[PACE]) / (1 - traits[PACE]);
}

struct marking marking_replay(const double *traits, double procs, double allocated_bytes,
                              double crowding)
{
    double work = traits[MARK_CPU_NS], unaided_ns = traits[UNAIDED_NS];
    double pace =
        allocated_bytes < traits[UNAIDED_BYTES] ? allocated_bytes / traits[UNAIDED_BYTES] : 1;
    double wall = unaided_ns - (1 - pace) * MAX(unaided_ns - work / procs, 0);
    double paid = 1 - idle_share(traits, pace, crowding);
    double background = (1 - traits[UNAIDED_IDLE_SHARE] - traits[UNAIDED_ASSIST_SHARE]) *
                        share_of(wall, unaided_ns);
    return (struct marking){wall, work * paid + traits[PAUSE_NS] * procs,
                            work * MAX(paid - background, 0)};
}
