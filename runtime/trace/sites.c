/* From a call site straight to its stack's id, with no walk and no look-up in the table.
 *
 * Each P remembers recent stacks with the proof of their walk. To check a proof is to load a few
 * words that do not depend on each other, and a stack that passes is the same stack, not a guess.
 */
#include "runtime/trace/events.h"

#include "tracer/unwind.h"

enum { SITE_BITS = 7, WAYS = 2, HASHED_FRAMES = 3 };

struct site {
    uint32_t generation, stack;
    void (*start)(void *);
    uintptr_t pc, depth;
    struct unwind_proof proof;
};

static struct site (*caches)[1 << SITE_BITS][WAYS];

bool sites_init(void)
{
    if (!caches)
        caches = os_map(MAX_PROCS * sizeof *caches);
    return caches;
}

/* Frame pointers that are not what they seem only make for another hash. */
static inline __attribute__((no_sanitize("address"))) size_t hash_site(struct unwind_start start,
                                                                       uintptr_t top)
{
    uint64_t sum = start.pc + (top - start.sp);
    uintptr_t fp = start.fp;
    for (int i = 0; i < HASHED_FRAMES && fp >= start.sp && fp <= top - 2 * sizeof fp; i++) {
        const uintptr_t *frame = (const uintptr_t *)(fp & -sizeof fp);
        sum = sum * 9 + frame[1];
        fp = frame[0];
    }
    return sum * 0x9e3779b97f4a7c15 >> (64 - SITE_BITS);
}

/* Takes the parts of a struct unwind_start, which would be passed through memory. */
static NOINLINE uint32_t walk(struct m *m, const struct g *g, struct site *set, uintptr_t pc,
                              uintptr_t sp, uintptr_t fp)
{
    struct unwind_start start = {pc, sp, fp};
    struct callers callers;
    if (m->signal_context)
        callers_interrupted(&callers, g, m->signal_context);
    else
        callers_from(&callers, g, &start);
    uint32_t stack = intern_callers(&m->trace.writer, &callers);
    if (!set || !stack) /* each loss of a stack is to be counted */
        return stack;
    uintptr_t top = (uintptr_t)g->stack_top;
    uint32_t generation = load_relaxed(&m->trace.generation);
    struct site *site = &set[set[0].generation == generation &&
                             (set[1].generation != generation || sched_random(m, WAYS))];
    site->generation = unwind_prove(&start, top, &site->proof) ? generation : 0;
    site->stack = stack;
    site->start = g->fn;
    site->pc = pc;
    site->depth = top - sp;
    return stack;
}

NOINLINE uint32_t stack_here(struct m *m)
{
    const struct g *g = load_relaxed(&m->trace.g);
    if (unlikely(!g))
        return 0;
    struct unwind_start start = UNWIND_CALLER();
    uintptr_t top = (uintptr_t)g->stack_top, depth = top - start.sp;
    if (unlikely(m->signal_context || !m->p || depth >> g->stack_order))
        return walk(m, g, NULL, start.pc, start.sp, start.fp);

    struct site *set = caches[m->p->id][hash_site(start, top)];
    uint32_t generation = load_relaxed(&m->trace.generation);
    for (const struct site *site = set; site < set + WAYS; site++)
        if (likely(site->generation == generation && site->pc == start.pc && site->depth == depth &&
                   site->start == g->fn && unwind_proof_holds(&site->proof, start.fp, top)))
            return site->stack;
    return walk(m, g, set, start.pc, start.sp, start.fp);
}
