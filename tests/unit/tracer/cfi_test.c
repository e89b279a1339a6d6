#include "tests/support/test.h"
#include "tracer/arch/frame_rule.h"
#include "tracer/cfi.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { FRAME_POINTER = 6, SAMPLES = 20000 };

static bool is_same_place(Dwarf_Frame *frame, int number, struct cfi_place place)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    dwarf_frame_register(frame, number, room, &ops, &count);
    if (count == 0)
        return place.kind == CFI_UNCHANGED || place.kind == CFI_UNDEFINED;
    if (ops != room || ops[0].atom != DW_OP_call_frame_cfa ||
        ops[count - 1].atom == DW_OP_stack_value)
        return place.kind == CFI_ELSEWHERE;
    return place.kind == CFI_SAVED && place.offset == (count > 1 ? (int64_t)ops[1].number : 0);
}

static bool is_same_row(Dwarf_Frame *frame, const struct cfi_row *row)
{
    Dwarf_Op *ops;
    size_t count;
    dwarf_frame_cfa(frame, &ops, &count);
    bool same_base =
        count == 1 && ops->atom == DW_OP_bregx
            ? !row->expression && row->base == ops->number && row->offset == (int64_t)ops->number2
            : row->expression && *row->expression == ops->atom;
    return same_base && is_same_place(frame, FRAME_POINTER, row->frame_pointer) &&
           is_same_place(frame, dwarf_frame_info(frame, NULL, NULL, NULL), row->return_address);
}

/* Returns how many of the addresses that it tried have a row. */
static int compare_with_libdw(void *inside)
{
    struct dl_find_object found;
    ck_assert_int_eq(_dl_find_object(inside, &found), 0);
    const struct link_map *map = found.dlfo_link_map;
    int fd = open(*map->l_name ? map->l_name : "/proc/self/exe", O_RDONLY), rows = 0;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    Dwarf_CFI *tables = dwarf_getcfi_elf(elf);
    uintptr_t start = (uintptr_t)found.dlfo_map_start, end = (uintptr_t)found.dlfo_eh_frame;
    uint64_t random = test_seed();
    for (int i = 0; i < SAMPLES; i++) {
        uintptr_t address = start + test_random(&random) % (end - start);
        Dwarf_Frame *frame = NULL;
        struct cfi_row row;
        bool known = dwarf_cfi_addrframe(tables, address - map->l_addr, &frame) == 0;
        if (cfi_find(found.dlfo_eh_frame, address, FRAME_POINTER, &row) != known ||
            (known && !is_same_row(frame, &row)))
            ck_abort_msg("they differ at %s+%#lx", map->l_name, address - map->l_addr);
        rows += known;
        free(frame);
    }
    dwarf_cfi_end(tables);
    elf_end(elf);
    close(fd);
    return rows;
}

START_TEST(rows_are_those_that_libdw_reads)
{
    ck_assert_int_gt(compare_with_libdw((void *)cfi_find), SAMPLES / 20);
    ck_assert_int_gt(compare_with_libdw(dlsym(RTLD_NEXT, "ftok")), SAMPLES / 20);
    ck_assert_int_gt(compare_with_libdw(dlsym(RTLD_NEXT, "elf_begin")), SAMPLES / 20);
}
END_TEST

START_TEST(the_return_from_a_signal_handler_is_known)
{
    struct sigaction action = {.sa_handler = _exit};
    ck_assert_int_eq(sigaction(SIGUSR1, &action, NULL), 0);
    __typeof__(sigaction) *in_libc = dlsym(RTLD_NEXT, "__sigaction");
    ck_assert_int_eq(in_libc(SIGUSR1, NULL, &action), 0);
    uint32_t rule;
    ck_assert(frame_rule_find((uintptr_t)action.sa_restorer - 1, &rule));
    ck_assert_uint_eq(rule, RULE_SIGNAL);
}
END_TEST

TEST_MAIN(rows_are_those_that_libdw_reads, the_return_from_a_signal_handler_is_known)
