/* The layout is in the Linux Standard Base, under "Exception Frames", and the instructions are in
 * section 6.4 of DWARF 5. The tables are trusted as far as the code that they describe is. */
#include "tracer/cfi.h"

#include "formats/decode.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_REMEMBERED = 4, OPERAND_MASK = 0x3f, FORMAT_MASK = 0x07 };

/* The part of a description that many functions share. */
struct common {
    uint64_t code_scale, return_register;
    int64_t data_scale;
    uint8_t pointer_encoding;
    bool has_extras;
    const uint8_t *instructions, *end;
};

struct machine {
    struct common common;
    unsigned frame_pointer_register;
    uint64_t distance; /* from the row's first instruction to the one asked about */
    bool arrived;
    struct cfi_row row, initial, remembered[MAX_REMEMBERED];
    size_t depth;
};

/* Little-endian, and not aligned. */
static uint64_t read_fixed(const uint8_t **at, size_t bytes)
{
    uint64_t value = 0;
    for (size_t i = 0; i < bytes; i++)
        value |= (uint64_t)(*at)[i] << 8 * i;
    *at += bytes;
    return value;
}

static int64_t read_signed(const uint8_t **at)
{
    const uint8_t *start = *at;
    uint64_t value = decode_long_number(at);
    size_t bits = 7 * (*at - start);
    return (int64_t)(bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value);
}

/* Its bits alone, without the sign or the base that the encoding may name. */
static uint64_t read_pointer(const uint8_t **at, uint8_t encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_uleb128:
        return decode_long_number(at);
    case DW_EH_PE_udata2:
        return read_fixed(at, 2);
    case DW_EH_PE_udata4:
        return read_fixed(at, 4);
    default:
        return read_fixed(at, 8);
    }
}

/* Returns the size of a block that begins with it, and moves past the block. */
static size_t skip_block(const uint8_t **at)
{
    size_t bytes = decode_long_number(at);
    *at += bytes;
    return bytes;
}

/* Returns the end of the entry at `*at`, or null for one with a 64-bit length. */
static const uint8_t *read_length(const uint8_t **at)
{
    uint32_t length = read_fixed(at, 4);
    return length && length != UINT32_MAX ? *at + length : NULL;
}

static const uint8_t *index_word(const uint8_t *index, size_t place)
{
    const uint8_t *at = index + 4 * place;
    return index + (int32_t)read_fixed(&at, 4);
}

/* The entry of the last function that starts at or before `address`. */
static const uint8_t *find_entry(const uint8_t *index, uintptr_t address, uintptr_t *start)
{
    /* The one layout that linkers write: a 4-byte count, then sorted pairs of 4-byte offsets. */
    static const uint8_t layout[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                     DW_EH_PE_datarel | DW_EH_PE_sdata4};
    enum { COUNT_OFFSET = 8, FIRST_PAIR = 3 };
    if (!index || memcmp(index, layout, sizeof layout) != 0)
        return NULL;
    size_t low = 0, high = read_fixed(&(const uint8_t *){index + COUNT_OFFSET}, 4);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)index_word(index, FIRST_PAIR + 2 * middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;
    *start = (uintptr_t)index_word(index, FIRST_PAIR + 2 * low - 2);
    return index_word(index, FIRST_PAIR + 2 * low - 1);
}

static bool read_common(const uint8_t *at, struct common *common)
{
    if (!(common->end = read_length(&at)))
        return false;
    at += 4; /* the mark of a common part */
    uint8_t version = *at++;
    const uint8_t *letters = at;
    while (*at++) {
    }
    common->code_scale = decode_long_number(&at);
    common->data_scale = read_signed(&at);
    common->return_register = version == 1 ? *at++ : decode_long_number(&at);
    common->instructions = at;
    if (!(common->has_extras = *letters == 'z'))
        return !*letters;
    size_t extra_bytes = skip_block(&common->instructions);
    at = common->instructions - extra_bytes;
    while (*++letters) {
        uint8_t encoding = *letters == 'R' || *letters == 'P' || *letters == 'L' ? *at++ : 0;
        if (*letters == 'R')
            common->pointer_encoding = encoding;
        else if (*letters == 'P')
            read_pointer(&at, encoding);
    }
    return true;
}

static void advance(struct machine *machine, uint64_t steps)
{
    uint64_t bytes = steps * machine->common.code_scale;
    machine->arrived = bytes > machine->distance;
    machine->distance -= bytes;
}

static void set_place(struct machine *machine, uint64_t number, int kind, int64_t steps)
{
    struct cfi_place place = {kind, steps * machine->common.data_scale};
    if (number == machine->common.return_register)
        machine->row.return_address = place;
    else if (number == machine->frame_pointer_register)
        machine->row.frame_pointer = place;
}

static void restore_place(struct machine *machine, uint64_t number)
{
    if (number == machine->common.return_register)
        machine->row.return_address = machine->initial.return_address;
    else if (number == machine->frame_pointer_register)
        machine->row.frame_pointer = machine->initial.frame_pointer;
}

/* The instructions that begin with the number of a register and say where it is. */
static bool run_on_register(struct machine *machine, uint8_t code, const uint8_t **at)
{
    uint64_t number = decode_long_number(at);
    switch (code) {
    case DW_CFA_offset_extended:
        set_place(machine, number, CFI_SAVED, (int64_t)decode_long_number(at));
        return true;
    case DW_CFA_offset_extended_sf:
        set_place(machine, number, CFI_SAVED, read_signed(at));
        return true;
    case DW_CFA_restore_extended:
        restore_place(machine, number);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        set_place(machine, number, code == DW_CFA_undefined ? CFI_UNDEFINED : CFI_UNCHANGED, 0);
        return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        decode_long_number(at);
        set_place(machine, number, CFI_ELSEWHERE, 0);
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        skip_block(at);
        set_place(machine, number, CFI_ELSEWHERE, 0);
        return true;
    default:
        return false;
    }
}

/* The instructions that say where the caller's stack pointer is. */
static void run_on_base(struct machine *machine, uint8_t code, const uint8_t **at)
{
    struct cfi_row *row = &machine->row;
    if (code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_register) {
        row->base = decode_long_number(at);
        row->expression = NULL;
    }
    if (code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_offset)
        row->offset = (int64_t)decode_long_number(at);
    if (code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_offset_sf)
        row->offset = read_signed(at) * machine->common.data_scale;
    if (code == DW_CFA_def_cfa_expression) {
        row->expression_bytes = skip_block(at);
        row->expression = *at - row->expression_bytes;
    }
}

static bool run_one(struct machine *machine, const uint8_t **at)
{
    uint8_t code = *(*at)++, operand = code & OPERAND_MASK;
    switch (code > OPERAND_MASK ? code - operand : code) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc:
        advance(machine, operand);
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(machine, read_fixed(at, 1u << (code - DW_CFA_advance_loc1)));
        return true;
    case DW_CFA_offset:
        set_place(machine, operand, CFI_SAVED, (int64_t)decode_long_number(at));
        return true;
    case DW_CFA_restore:
        restore_place(machine, operand);
        return true;
    case DW_CFA_remember_state:
        if (machine->depth == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->depth++] = machine->row;
        return true;
    case DW_CFA_restore_state:
        if (machine->depth == 0)
            return false;
        machine->row = machine->remembered[--machine->depth];
        return true;
    case DW_CFA_GNU_args_size:
        decode_long_number(at);
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
    case DW_CFA_def_cfa_expression:
        run_on_base(machine, code, at);
        return true;
    default:
        return run_on_register(machine, code, at);
    }
}

static bool run(struct machine *machine, const uint8_t *at, const uint8_t *end)
{
    while (at < end && !machine->arrived)
        if (!run_one(machine, &at))
            return false;
    return true;
}

bool cfi_find(const uint8_t *index, uintptr_t address, unsigned frame_pointer_register,
              struct cfi_row *row)
{
    uintptr_t start;
    const uint8_t *at = find_entry(index, address, &start), *end = at ? read_length(&at) : NULL;
    if (!end)
        return false;
    struct machine machine = {.frame_pointer_register = frame_pointer_register,
                              .distance = address - start};
    const struct common *common = &machine.common;
    const uint8_t *link = at;
    if (!read_common(link - read_fixed(&at, 4), &machine.common))
        return false;
    read_pointer(&at, common->pointer_encoding); /* its start, which the index has given */
    if (machine.distance >= read_pointer(&at, common->pointer_encoding))
        return false;
    if (common->has_extras)
        skip_block(&at);
    if (!run(&machine, common->instructions, common->end))
        return false;
    machine.initial = machine.row;
    if (!run(&machine, at, end))
        return false;
    *row = machine.row;
    return true;
}
