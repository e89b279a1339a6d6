#include "tracer/arch/frame_rule.h"

#include "tracer/cfi.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <string.h>

enum { DWARF_FP = 6, DWARF_SP = 7, MAX_DISTANCE = (1 << 20) - 1, MAX_SAVED = 0xff };

/* The caller's stack pointer is in the ucontext_t that the kernel left. */
static bool is_signal_return(const struct cfi_row *row)
{
    enum { PLACE = offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]) };
    static const uint8_t load[] = {DW_OP_breg7, PLACE | 0x80, PLACE >> 7, DW_OP_deref};
    return row->expression_bytes == sizeof load && memcmp(row->expression, load, sizeof load) == 0;
}

/* The linker describes all of its 16-byte stubs at once: each has pushed a word from some byte on.
 */
static bool resolve_stub(struct cfi_row *row, uintptr_t address)
{
    static const uint8_t head[] = {DW_OP_breg7, WORD, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and};
    static const uint8_t tail[] = {DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus};
    const uint8_t *byte = row->expression + sizeof head;
    if (row->expression_bytes != sizeof head + 1 + sizeof tail ||
        memcmp(row->expression, head, sizeof head) != 0 || memcmp(byte + 1, tail, sizeof tail) != 0)
        return false;
    row->base = DWARF_SP;
    row->offset = address % 16 + DW_OP_lit0 >= *byte ? 2 * WORD : WORD;
    return true;
}

/* A frame that no rule fits is one that realigns its stack, and so keeps a frame pointer. */
static uint32_t rule_from(struct cfi_row *row, uintptr_t address)
{
    struct cfi_place pc = row->return_address, fp = row->frame_pointer;
    if (pc.kind == CFI_UNDEFINED)
        return RULE_OUTERMOST;
    if (row->expression && !resolve_stub(row, address))
        return is_signal_return(row) ? RULE_SIGNAL : FRAME_POINTER_RULE;
    uint64_t distance = (uint64_t)row->offset / WORD, saved = -(uint64_t)fp.offset / WORD;
    if (pc.kind != CFI_SAVED || pc.offset != -WORD || fp.kind == CFI_ELSEWHERE ||
        (row->base != DWARF_SP && row->base != DWARF_FP) || distance > MAX_DISTANCE ||
        saved > MAX_SAVED)
        return FRAME_POINTER_RULE;
    return FRAME_RULE(row->base == DWARF_SP ? RULE_FROM_SP : RULE_FROM_FP, distance, saved);
}

bool frame_rule_find(uintptr_t address, uint32_t *rule)
{
    struct dl_find_object found;
    struct cfi_row row;
    if (_dl_find_object((void *)address, &found) != 0)
        return false;
    *rule = cfi_find(found.dlfo_eh_frame, address, DWARF_FP, &row) ? rule_from(&row, address)
                                                                   : FRAME_POINTER_RULE;
    return true;
}
