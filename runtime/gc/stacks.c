/* Scanning stacks, conservatively. Each is scanned before its goroutine next runs, by a mark worker
 * or by the thread that is about to run it. So a running goroutine holds only what marking will
 * find, and may store it anywhere: through `*out` into another stack too.
 *
 * C can also move a reference OUT of another stack, with no barrier: `x = *in; *in = NULL`. If that
 * stack is not yet scanned, nothing leads the collector to `x`. Two things cover this:
 *   - When stacks are few and small, the first pause scans them all, and nothing can move.
 *   - Otherwise all are scanned a second time, once marking has run out of work. By then `x` is on
 *     some stack, or was shaded by the barrier on its way to the heap or a channel.
 * Only a reference that is taken in this way during both scans can be missed. To rule that out
 * would take a pause that grows with the number of goroutines. */
#include "runtime/gc/bits.h"
#include "runtime/gc/hooks.h"
#include "runtime/gc/roots.h"

enum {
    BATCH = 32,
    SLOT_WORK = 16, /* what looking at a slot and at a stack cost, in bytes of heap */
    STACK_WORK = 256,
    PAUSE_SLOTS = 4096, /* the most that a pause takes on */
    PAUSE_STACKS = 128,
    PAUSE_BYTES = 96 << 10,
    PREFETCH_BYTES = 512,
};

static struct {
    struct lock lock;
    _Atomic size_t next, end; /* slots */
    _Atomic uint64_t bytes;
} stacks;

struct stack_scan {
    struct marker *marker;
    uint64_t bytes, most_bytes;
};

/* Epochs are even. g->scanned holds this while a thread scans it. */
static uint32_t being_scanned(uint32_t epoch)
{
    return epoch - 1;
}

static bool has_roots(const struct g *g)
{
    return load_acquire(&g->status) != G_DEAD && !load_relaxed(&g->gc.holds_nothing);
}

static void prefetch_stack(const struct g *g)
{
    const char *context = (const char *)load_relaxed(&g->context);
    for (size_t at = 0; context && at < PREFETCH_BYTES; at += ARCH_CACHE_LINE)
        __builtin_prefetch(context + at);
}

static void scan_range(void *state, const void *low, const void *high)
{
    struct stack_scan *scan = state;
    scan->bytes += (const char *)high - (const char *)low;
    if (scan->bytes <= scan->most_bytes)
        mark_conservatively(scan->marker, low, high);
}

/* Returns false if `g` is left unscanned, with no other thread seeing to it. */
static bool scan_stack(struct m *m, struct g *g, struct stack_scan *scan)
{
    uint32_t epoch = load_relaxed(&sched.scan_epoch), old = load_acquire(&g->scanned);
    if (old == epoch || old == being_scanned(epoch) ||
        !atomic_compare_exchange_strong(&g->scanned, &old, being_scanned(epoch)))
        return true;
    bool done =
        !has_roots(g) || (g_visit_roots(m, g, scan_range, scan) && scan->bytes <= scan->most_bytes);
    scan->marker->work += STACK_WORK;
    /* Release: the goroutine may overwrite its stack only after our reads. */
    store_release(&g->scanned, done ? epoch : old);
    return done;
}

static void count_bytes(const struct stack_scan *scan)
{
    scan->marker->work += scan->bytes;
    atomic_fetch_add_explicit(&stacks.bytes, scan->bytes, memory_order_relaxed);
}

void gc_before_run(struct m *m, struct g *g)
{
    uint32_t epoch = load_relaxed(&sched.scan_epoch);
    if (!gc_is_marking()) {
        store_relaxed(&g->scanned, epoch);
        return;
    }
    struct stack_scan scan = {marker_open(m), .most_bytes = UINT64_MAX};
    for (unsigned round = 0; !scan_stack(m, g, &scan) || load_acquire(&g->scanned) != epoch;)
        backoff(&round);
    count_bytes(&scan);
    marker_close(scan.marker);
}

bool stacks_prepare(void)
{
    size_t slots = g_slot_count(), count = 0;
    for (size_t i = 0; i < slots && slots <= PAUSE_SLOTS && count <= PAUSE_STACKS; i++) {
        if (has_roots(g_slot(i))) {
            prefetch_stack(g_slot(i));
            count++;
        }
    }
    return slots <= PAUSE_SLOTS && count <= PAUSE_STACKS;
}

/* A goroutine in a system call is left for later: holding it still may take a signal. */
static bool scan_all_now(struct m *m)
{
    struct stack_scan scan = {marker_open(m), .most_bytes = PAUSE_BYTES};
    bool all = true;
    for (size_t i = 0, end = g_slot_count(); all && i < end; i++) {
        struct g *g = g_slot(i);
        if (has_roots(g) && !(g->flags & G_FOREIGN))
            all = load_relaxed(&g->status) != G_SYSCALL && scan_stack(m, g, &scan);
    }
    scan.bytes = min_u64(scan.bytes, PAUSE_BYTES);
    count_bytes(&scan);
    marker_close(scan.marker);
    return all;
}

bool stacks_begin(struct m *m, bool now)
{
    add_owned(&sched.scan_epoch, 2);
    store_relaxed(&stacks.next, 0);
    store_relaxed(&stacks.end, g_slot_count());
    store_relaxed(&stacks.bytes, 0);
    return now && scan_all_now(m);
}

bool stacks_remain(void)
{
    return load_relaxed(&stacks.next) < load_relaxed(&stacks.end);
}

bool stacks_scan_some(struct m *m, struct marker *marker)
{
    if (!stacks_remain())
        return false;
    lock_acquire(&stacks.lock);
    size_t first = load_relaxed(&stacks.next);
    size_t end = min_u64(first + BATCH, load_relaxed(&stacks.end)), missed = end;
    store_relaxed(&stacks.next, end);
    lock_release(&stacks.lock);

    for (size_t i = first; i < end; i++)
        prefetch_stack(g_slot(i));
    struct stack_scan scan = {marker, .most_bytes = UINT64_MAX};
    for (size_t i = first; i < end; i++) {
        if (has_roots(g_slot(i)) && !scan_stack(m, g_slot(i), &scan))
            missed = min_u64(missed, i);
    }
    count_bytes(&scan);
    marker->work += (missed - first) * SLOT_WORK;
    if (missed < end) {
        lock_acquire(&stacks.lock);
        store_relaxed(&stacks.next, min_u64(load_relaxed(&stacks.next), missed));
        lock_release(&stacks.lock);
    }
    return missed == end;
}

uint64_t stacks_scanned_bytes(void)
{
    return load_relaxed(&stacks.bytes);
}

void stacks_visit(struct m *m, root_visitor *visit, void *state)
{
    for (size_t i = 0, end = g_slot_count(); i < end; i++) {
        if (has_roots(g_slot(i)))
            g_visit_roots(m, g_slot(i), visit, state);
    }
}
