/* Stack walks that never fault, allocate or take a lock, so they are safe inside the runtime
 * and in a signal handler. They are right with or without frame pointers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where a walk begins. `pc` is a return address; for interrupted code, give the address of the
 * instruction plus one. */
struct unwind_start {
    uintptr_t pc, sp, fp;
};

/* The function that called the one in which this stands. */
#define UNWIND_CALLER()                                                \
    ((struct unwind_start){(uintptr_t)__builtin_return_address(0),     \
                           (uintptr_t)__builtin_frame_address(0) + 16, \
                           *(const uintptr_t *)__builtin_frame_address(0)})

/* Stands in a walk between a signal handler and the code that it interrupted. */
#define SIGNAL_FRAME_PC (UINT64_C(1) << 47)

/* Has the loader bind what a walk calls. Call it outside the runtime, any number of times. */
void unwind_init(void);

/* Stores at most `limit` return addresses, leaf first, and returns how many. Reads no stack memory
 * but what lies between `start->sp` and `top`. That may be changing: the result is then wrong, but
 * still safe. */
size_t unwind(const struct unwind_start *start, uintptr_t top, uint64_t *pcs, size_t limit);

enum { PROOF_WORDS = 40 };

/* The words that decided a walk. Another walk from the same program counter, as far below the top
 * of its own stack, gives the same result if it finds the same words. Places are depths below the
 * top, and so are the values of frame pointers. */
struct unwind_proof {
    uint32_t count;
    uint32_t fp_depth; /* of the first frame pointer, if it mattered; else 0 */
    struct {
        uint32_t depth, is_fp;
        uintptr_t value;
    } words[PROOF_WORDS];
};

/* Returns false if the walk is too long to prove, or does not end in an outermost frame. */
bool unwind_prove(const struct unwind_start *start, uintptr_t top, struct unwind_proof *proof);

static inline __attribute__((always_inline, no_sanitize("address"))) bool
unwind_proof_holds(const struct unwind_proof *proof, uintptr_t fp, uintptr_t top)
{
    uintptr_t difference = proof->fp_depth ? (top - fp) ^ proof->fp_depth : 0;
    for (uint32_t i = 0; i < proof->count; i++) {
        uintptr_t word = *(const uintptr_t *)(top - proof->words[i].depth);
        difference |= (word - top * proof->words[i].is_fp) ^ proof->words[i].value;
    }
    return !difference;
}
