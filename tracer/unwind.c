/* A frame is left by following its frame pointer wherever the code keeps one, and by a fixed
 * distance from the stack pointer elsewhere. Which it is depends only on the program counter, so
 * the module's tables are read once for each (tracer/arch/frame_rule.c) and the answer is kept.
 *
 * Following frame pointers unasked would be 1 ns a frame faster, but silently skips the callers
 * that were compiled with plain -O2. */
#include "tracer/unwind.h"

#include "tracer/arch/frame_rule.h"

#include <stdatomic.h>
#include <string.h>

/* An entry is the high bits of a program counter and its rule in one word, so it needs no lock.
 * Two hot addresses must never keep evicting each other, hence the ways. */
enum { SET_BITS = 13, WAYS = 4, ADDRESS_BITS = 47 };
static _Atomic uint64_t cache[1 << SET_BITS][WAYS];

_Static_assert(ADDRESS_BITS - SET_BITS + RULE_BITS <= 64, "an entry is one word");

void unwind_init(void)
{
    uint32_t rule;
    frame_rule_find((uintptr_t)unwind_init, &rule);
}

static __attribute__((noinline)) uint32_t learn(uintptr_t pc, _Atomic uint64_t *set)
{
    static _Atomic unsigned evictions;
    uint32_t rule;
    if (pc >> ADDRESS_BITS || !frame_rule_find(pc - 1, &rule))
        return FRAME_POINTER_RULE;
    unsigned way = 0;
    while (way < WAYS && atomic_load_explicit(&set[way], memory_order_relaxed))
        way++;
    if (way == WAYS)
        way = evictions++ % WAYS;
    atomic_store_explicit(&set[way], pc >> SET_BITS << RULE_BITS | rule, memory_order_relaxed);
    return rule;
}

static inline uint32_t rule_for(uintptr_t pc)
{
    _Atomic uint64_t *set = cache[pc & ((1 << SET_BITS) - 1)];
    for (unsigned way = 0; way < WAYS; way++) {
        uint64_t entry = atomic_load_explicit(&set[way], memory_order_relaxed);
        if (__builtin_expect(entry >> RULE_BITS == pc >> SET_BITS, 1))
            return entry & ((1u << RULE_BITS) - 1);
    }
    return learn(pc, set);
}

__attribute__((no_sanitize("address", "thread"))) size_t
unwind(const struct unwind_start *start, uintptr_t top, uint64_t *pcs, size_t limit)
{
    struct unwind_start frame = {start->pc, start->sp, start->fp};
    size_t count = 0;
    while (count < limit && frame.pc >> SET_BITS) {
        uint32_t rule = rule_for(frame.pc);
        pcs[count++] = rule == RULE_SIGNAL ? SIGNAL_FRAME_PC : frame.pc;
        /* The same step twice over: with the rule a constant, its loads need not wait for the
         * cache's. */
        bool stepped = __builtin_expect(rule == FRAME_POINTER_RULE, 1)
                           ? frame_step(&frame, FRAME_POINTER_RULE, start->sp, top)
                           : frame_step(&frame, rule, start->sp, top);
        if (!stepped)
            break;
    }
    return count;
}

static void note_word(struct unwind_proof *proof, uintptr_t depth, bool is_fp, uintptr_t value)
{
    proof->words[proof->count].depth = depth;
    proof->words[proof->count].is_fp = is_fp;
    proof->words[proof->count++].value = value;
}

/* A saved frame pointer counts only if a later step goes by it: code that keeps none saves any
 * value there. */
__attribute__((no_sanitize("address", "thread"))) bool
unwind_prove(const struct unwind_start *start, uintptr_t top, struct unwind_proof *proof)
{
    struct unwind_start frame = *start;
    uintptr_t fp_place = 0;
    proof->count = proof->fp_depth = 0;
    while (proof->count + 2 <= PROOF_WORDS && frame.pc >> SET_BITS) {
        uint32_t rule = rule_for(frame.pc);
        enum rule_kind kind = rule_kind(rule);
        if (kind == RULE_OUTERMOST || kind == RULE_SIGNAL)
            return kind == RULE_OUTERMOST;
        if (kind == RULE_FROM_FP && fp_place)
            note_word(proof, top - fp_place, true, frame.fp - top);
        else if (kind == RULE_FROM_FP)
            proof->fp_depth = top - frame.fp;
        uintptr_t low = frame.sp;
        if (!frame_step(&frame, rule, start->sp, top))
            break;
        note_word(proof, top - return_place(frame.sp), false, frame.pc);
        if (saved_fp_place(rule, frame.sp) >= low)
            fp_place = saved_fp_place(rule, frame.sp);
    }
    return false;
}
