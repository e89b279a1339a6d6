#include "analyzer/analysis/tune/marking.h"
#include "analyzer/base/units.h"
#include "tests/support/test.h"

enum { PROCS = 4 };

/* A phase of 40 ms on 4 Ps, in which 10 MiB are allocated. */
static struct gctrace_cycle phase(int assist_ms, int idle_ms, int runway_mib)
{
    return (struct gctrace_cycle){.procs = PROCS,
                                  .mark_ns = 40 * MILLISECOND,
                                  .background_cpu_ns = 40 * MILLISECOND,
                                  .assist_cpu_ns = assist_ms * MILLISECOND,
                                  .idle_cpu_ns = idle_ms * MILLISECOND,
                                  .start_bytes = (uint64_t)100 * MIB,
                                  .end_bytes = (uint64_t)110 * MIB,
                                  .goal_bytes = (uint64_t)(100 + runway_mib) * MIB};
}

/* Replays `line` with room for `mib`, in a program that allocates `mib_per_ms` overall. */
static struct marking replayed(struct gctrace_cycle line, double mib_per_ms, double mib)
{
    double traits[TRAITS] = {[REACHABLE_BYTES] = 50.0 * MIB};
    marking_describe(&line, mib_per_ms * MIB / MILLISECOND, traits);
    double crowding = marking_crowding(&(struct gc_cycle){.line = line}, 1);
    return marking_replay(traits, PROCS, mib * MIB, crowding);
}

#define assert_ms(ns, ms) ck_assert_double_eq_tol((ns) / MILLISECOND, ms, 0.03 * (ms))

START_TEST(the_recorded_pace_gives_the_recorded_phase)
{
    const struct gctrace_cycle lines[] = {phase(4, 60, 30), phase(80, 0, 10), phase(50, 30, 10)};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        struct marking marking = replayed(lines[i], 0.25, 10);
        assert_ms(marking.wall_ns, 40);
        assert_ms(marking.cost_ns, (double)gc_cycle_cpu_ns(&lines[i]) / MILLISECOND);
    }
}
END_TEST

START_TEST(a_busy_program_pays_for_all_marking_on_any_runway)
{
    struct marking roomy = replayed(phase(40, 0, 10), 5, 1000);
    assert_ms(roomy.cost_ns, 80);
    assert_ms(roomy.wall_ns, 80);
    ck_assert(roomy.assist_cpu_ns < 0.05 * roomy.cost_ns);
}
END_TEST

/* It needs one P, so without assists three mark for 40 ms, and only one of them is paid for. */
START_TEST(a_paced_service_gets_its_idle_ps_back)
{
    assert_ms(replayed(phase(80, 0, 10), 0.25, 1000).cost_ns, 42);
}
END_TEST

START_TEST(a_short_runway_costs_a_service_more_than_a_lone_goroutine)
{
    struct marking lone = replayed(phase(0, 80, 30), 0.25, 5);
    struct marking service = replayed(phase(0, 100, 30), 0.25, 5);
    ck_assert(lone.cost_ns > 40 * MILLISECOND && lone.cost_ns < 70 * MILLISECOND);
    ck_assert(service.cost_ns > 120 * MILLISECOND && service.cost_ns < 140 * MILLISECOND);
}
END_TEST

TEST_MAIN(the_recorded_pace_gives_the_recorded_phase,
          a_busy_program_pays_for_all_marking_on_any_runway, a_paced_service_gets_its_idle_ps_back,
          a_short_runway_costs_a_service_more_than_a_lone_goroutine)
