/* How to get from a frame to its caller's on x86-64, packed into RULE_BITS:
 *
 *   distance (20 bits) | saved (8) | kind (2)
 *
 * The caller's stack pointer is `distance` words above the register that `kind` names. The return
 * address is the word below it, and the frame pointer `saved` words below it, or untouched if 0. */
#pragma once

#include "tracer/unwind.h"

#include <stdbool.h>
#include <ucontext.h>

enum rule_kind { RULE_OUTERMOST, RULE_FROM_FP, RULE_FROM_SP, RULE_SIGNAL };
enum { RULE_BITS = 30, WORD = sizeof(uintptr_t) };

#define FRAME_RULE(kind, distance, saved) ((uint32_t)((distance) << 10 | (saved) << 2 | (kind)))
#define FRAME_POINTER_RULE FRAME_RULE(RULE_FROM_FP, 2, 2)

/* The rule at the instruction that holds `address`; the frame pointer's if its module has no tables
 * for it. False outside any module. Lock-free and signal-safe. */
bool frame_rule_find(uintptr_t address, uint32_t *rule);

static inline enum rule_kind rule_kind(uint32_t rule)
{
    return rule & 3;
}

/* Where a frame keeps these, given its caller's stack pointer. */
static inline uintptr_t return_place(uintptr_t sp)
{
    return sp - WORD;
}

/* 0 if it leaves the frame pointer alone. */
static inline uintptr_t saved_fp_place(uint32_t rule, uintptr_t sp)
{
    uintptr_t words = rule >> 2 & 0xff;
    return words ? sp - words * WORD : 0;
}

/* Moves `frame` to its caller, unless that means reading outside `low` to `top`. */
static inline __attribute__((always_inline, no_sanitize("address", "thread"))) bool
frame_step(struct unwind_start *frame, uint32_t rule, uintptr_t low, uintptr_t top)
{
    enum rule_kind kind = rule_kind(rule);
    if (kind == RULE_SIGNAL && frame->sp + sizeof(ucontext_t) <= top && frame->sp >= low) {
        const greg_t *regs = ((const ucontext_t *)frame->sp)->uc_mcontext.gregs;
        *frame = (struct unwind_start){regs[REG_RIP] + 1, regs[REG_RSP], regs[REG_RBP]};
        return frame->sp >= low && frame->sp < top;
    }
    uintptr_t sp = (kind == RULE_FROM_FP ? frame->fp : frame->sp) + (rule >> 10) * WORD;
    if (kind == RULE_OUTERMOST || sp <= frame->sp || sp > top || sp % WORD || sp - WORD < low)
        return false;
    /* After an epilogue has popped it, the tables still name a place below the stack pointer. */
    uintptr_t saved = saved_fp_place(rule, sp);
    if (saved && saved >= frame->sp)
        frame->fp = *(const uintptr_t *)saved;
    frame->pc = *(const uintptr_t *)return_place(sp);
    frame->sp = sp;
    return true;
}
