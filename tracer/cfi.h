/* Reads a loaded module's call frame information: .eh_frame, by way of its index.
 *
 * libunwind and libgcc both take locks to do this, and a preempted thread may hold any lock. This
 * takes none, allocates nothing and is safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where the caller's value of a register is. */
struct cfi_place {
    enum { CFI_UNCHANGED, CFI_UNDEFINED, CFI_SAVED, CFI_ELSEWHERE } kind;
    int64_t offset; /* of a saved one, from the caller's stack pointer */
};

/* What holds at one instruction. Registers have their DWARF numbers. */
struct cfi_row {
    /* The caller's stack pointer is a register plus an offset or, if there is one, what a DWARF
     * expression gives. */
    uint64_t base;
    int64_t offset;
    const uint8_t *expression;
    size_t expression_bytes;

    struct cfi_place return_address, frame_pointer;
};

/* `index` is the module's .eh_frame_hdr, or null. False if it says nothing of `address`, or says it
 * in a way that compilers do not. */
bool cfi_find(const uint8_t *index, uintptr_t address, unsigned frame_pointer_register,
              struct cfi_row *row);
