/* Every thread lets go of what it held. A stand-in thread then ends and makes goroutines until they
 * are as the next generation expects, and runs the collector's count forward. Last, every thread
 * takes up what it will hold.
 *
 * A status event resets its subject's sequence number, so stating each subject just before it is
 * used saves counting. Order between threads rests on time, which rises at each change of thread.
 */
#include "tracer/bridge.h"

#include "tracer/batch.h"
#include "tracer/recording.h"

/* No kernel thread and no goroutine has these ids. */
#define STAND_IN_THREAD (UINT64_C(1) << 30)
#define STAND_IN_G (UINT64_C(1) << 52)

struct builder {
    const struct bridge *bridge;
    struct batcher batcher;
};

static void emit(struct builder *builder, uint8_t code, const uint64_t *args, size_t count)
{
    uint8_t event[MAX_EVENT_BYTES];
    batcher_add(&builder->batcher, event, put_event(event, code, 0, args, count));
}

#define EMIT(...) EMIT_(__VA_ARGS__, 0)
#define EMIT_(name, ...) emit(builder, EV_##name, EVENT_ARGS(__VA_ARGS__))

static void speak_as(struct builder *builder, uint64_t thread)
{
    batcher_finish(&builder->batcher);
    builder->batcher.thread = thread;
    builder->batcher.time++;
}

static void start_p(struct builder *builder, uint64_t p)
{
    EMIT(PROC_STATUS, p, WIRE_P_IDLE);
    EMIT(PROC_START, p, 1);
}

static void start_g(struct builder *builder, uint64_t g, uint8_t status)
{
    bool waits = status == WIRE_G_WAITING;
    EMIT(GO_STATUS, g, UINT64_MAX, waits ? WIRE_G_WAITING : WIRE_G_RUNNABLE);
    if (waits)
        EMIT(GO_UNBLOCK, g, 1, 0);
    EMIT(GO_START, g, 1 + waits);
}

static void let_go(const void *item, void *state)
{
    struct builder *builder = state;
    const struct census_thread *thread = item;
    struct holdings held = thread->closing;
    speak_as(builder, thread->id);
    if (held.p_status)
        EMIT(PROC_STATUS, held.p, held.p_status);
    if (held.g_status)
        EMIT(GO_STATUS, held.g, thread->id, held.g_status);
    if (held.sweeping)
        EMIT(SWEEP_END, 0, 0);
    if (held.g_status == WIRE_G_RUNNING)
        EMIT(GO_STOP, 0, 0);
    if (held.p_status)
        EMIT(PROC_STOP);
    if (held.g_status == WIRE_G_SYSCALL)
        EMIT(GO_SYSCALL_END_BLOCKED);
}

/* A goroutine that is parked alike on both sides is left alone, unless it may be in a region: only
 * ending it makes the parser forget those. */
static bool carries_over(const struct bridge *bridge, uint64_t id)
{
    const struct census_g *before = census_find(bridge->before, id);
    const struct census_g *after = census_find(bridge->after, id);
    return before && after && before->closing == after->opening && !bridge->has_regions &&
           !before->assisted && !after->opens_assisting &&
           (after->opening == WIRE_G_WAITING || after->opening == WIRE_G_RUNNABLE);
}

static void end_g(const void *item, void *state)
{
    struct builder *builder = state;
    const struct census_g *g = item;
    if (g->closing && !carries_over(builder->bridge, g->id)) {
        start_g(builder, g->id, g->closing);
        EMIT(GO_DESTROY);
    }
}

static void make_g(const void *item, void *state)
{
    struct builder *builder = state;
    const struct census_g *g = item;
    bool waits = g->opening == WIRE_G_WAITING;
    if (!g->opening || g->opening == WIRE_G_SYSCALL || carries_over(builder->bridge, g->id))
        return;
    if (waits && !g->opens_assisting)
        EMIT(GO_CREATE_BLOCKED, g->id, 0, 0);
    else
        EMIT(GO_CREATE, g->id, 0, 0);
    if (!g->opens_assisting)
        return;
    EMIT(GO_START, g->id, 1);
    EMIT(ASSIST_BEGIN, 0);
    if (waits)
        EMIT(GO_BLOCK, 0, 0);
    else
        EMIT(GO_STOP, 0, 0);
}

static void catch_up_with_collector(struct builder *builder)
{
    const struct bridge *bridge = builder->bridge;
    if (bridge->gc_after <= bridge->gc_before)
        return;
    EMIT(GO_CREATE, STAND_IN_G, 0, 0);
    EMIT(GO_START, STAND_IN_G, 1);
    bool marking = bridge->gc_before & GC_STATE_MARKING;
    uint64_t last = bridge->gc_after / 2;
    for (uint64_t sequence = bridge->gc_before / 2 + 1; sequence <= last; sequence++) {
        if (!marking)
            EMIT(GC_BEGIN, sequence, 0);
        else if (sequence < last || bridge->gc_after & GC_STATE_MARKING)
            EMIT(GC_ACTIVE, sequence);
        else
            EMIT(GC_END, sequence);
        marking = true;
    }
    EMIT(GO_DESTROY);
}

static void take_up(const void *item, void *state)
{
    struct builder *builder = state;
    const struct census_thread *thread = item;
    struct holdings held = thread->opening;
    speak_as(builder, thread->id);
    if (held.p_status)
        start_p(builder, held.p);
    if (held.g_status == WIRE_G_RUNNING) {
        start_g(builder, held.g, WIRE_G_RUNNABLE);
    } else if (held.g_status && held.p_status == WIRE_P_SYSCALL) {
        EMIT(GO_CREATE, held.g, 0, 0);
        EMIT(GO_START, held.g, 1);
        EMIT(GO_SYSCALL_BEGIN, 2, 0);
    } else if (held.g_status) {
        EMIT(GO_CREATE_SYSCALL, held.g);
    }
    if (held.sweeping)
        EMIT(SWEEP_BEGIN, 0);
}

void bridge_write(const struct bridge *bridge, struct bytes *out)
{
    struct builder state = {bridge, {out, bridge->generation, 0, bridge->begins, 0, {0}}};
    struct builder *builder = &state;
    census_walk(bridge->before->threads, let_go, builder);
    speak_as(builder, STAND_IN_THREAD);
    start_p(builder, 0);
    census_walk(bridge->before->gs, end_g, builder);
    catch_up_with_collector(builder);

    speak_as(builder, STAND_IN_THREAD);
    if (builder->batcher.time < bridge->ends)
        builder->batcher.time = bridge->ends;
    census_walk(bridge->after->gs, make_g, builder);
    EMIT(PROC_STOP);
    census_walk(bridge->after->threads, take_up, builder);
    batcher_finish(&builder->batcher);
}
