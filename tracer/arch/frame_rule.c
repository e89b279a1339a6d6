/* Has libunwind step once through a make-believe machine, whose registers and stack hold marks that
 * say where they came from, and reads the rule off the result.
 *
 * Its remote interface lets us find the tables with _dl_find_object. The local one goes through the
 * loader's lock, which a preempted thread may hold. All that libunwind locks here is its own pool,
 * for a few instructions and with signals blocked. */
#include "tracer/arch/frame_rule.h"

#include <dlfcn.h>
#include <libunwind.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* A marked word is a register's value plus an offset or, with LOADED, what that address holds. */
#define MARK_SP UINT64_C(0x1080000000000000)
#define MARK_FP UINT64_C(0x2080000000000000)
#define MARK_OTHER UINT64_C(0x3080000000000000)
#define LOADED UINT64_C(0x4000000000000000)

/* Exported for profilers, but declared in no installed header. */
extern int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                              unw_proc_info_t *, int, void *);

struct probe {
    uintptr_t address;
    const uint8_t *index; /* the module's .eh_frame_hdr */
};

static _Atomic(unw_addr_space_t) machine;

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int need_rules, void *arg)
{
    /* The one layout that linkers write: a 4-byte count, then sorted pairs of 4-byte offsets. */
    static const uint8_t layout[] = {1, 0x1b, 0x03, 0x3b};
    const uint8_t *index = ((const struct probe *)arg)->index;
    if (!index || memcmp(index, layout, sizeof layout) != 0)
        return -UNW_EINVAL;
    uint32_t count;
    memcpy(&count, index + 8, sizeof count);
    unw_dyn_info_t table = {
        .end_ip = UINTPTR_MAX,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = (uintptr_t)index, .table_data = (uintptr_t)index + 12},
    };
    table.u.rti.table_len = count;
    int status = UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, info, need_rules, arg);
    return status == -UNW_ENOINFO ? -UNW_EINVAL : status; /* or libunwind would start guessing */
}

static void drop_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *arg)
{
    (void)space, (void)info, (void)arg;
}

static int no_dynamic_code(unw_addr_space_t space, unw_word_t *list, void *arg)
{
    (void)space, (void)list, (void)arg;
    return -UNW_ENOINFO;
}

__attribute__((no_sanitize("address", "thread", "undefined"))) static int
read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write, void *arg)
{
    (void)space, (void)write, (void)arg;
    struct dl_find_object found;
    if (address >> 56)
        *value = address | LOADED;
    else if (_dl_find_object((void *)address, &found) == 0)
        *value = *(const unw_word_t *)address;
    else
        return -UNW_EINVAL;
    return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                         void *arg)
{
    (void)space, (void)write;
    *value = number == UNW_X86_64_RIP   ? ((const struct probe *)arg)->address
             : number == UNW_X86_64_RSP ? MARK_SP
             : number == UNW_X86_64_RBP ? MARK_FP
                                        : MARK_OTHER;
    return 0;
}

static uint32_t rule_from(unw_word_t pc, unw_word_t sp, unw_word_t fp)
{
    if (sp == (LOADED | (MARK_SP + offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]))))
        return RULE_SIGNAL;
    uint64_t from_sp = (sp - MARK_SP) / WORD, from_fp = (sp - MARK_FP) / WORD;
    uint64_t saved = fp == MARK_FP ? 0 : (sp - (fp ^ LOADED)) / WORD;
    if (pc != (LOADED | (sp - WORD)) || saved > 0xff)
        return FRAME_POINTER_RULE; /* one that realigns its stack, and so keeps a frame pointer */
    if (from_sp < 1 << 20)
        return FRAME_RULE(RULE_FROM_SP, from_sp, saved);
    return from_fp < 1 << 20 ? FRAME_RULE(RULE_FROM_FP, from_fp, saved) : FRAME_POINTER_RULE;
}

static uint32_t step_once(unw_addr_space_t space, struct probe *probe)
{
    unw_cursor_t cursor;
    unw_word_t pc = 0, sp = 0, fp = 0;
    int status = unw_init_remote(&cursor, space, probe);
    if (status < 0 || (status = unw_step(&cursor)) < 0)
        return FRAME_POINTER_RULE;
    unw_get_reg(&cursor, UNW_REG_IP, &pc);
    unw_get_reg(&cursor, UNW_REG_SP, &sp);
    unw_get_reg(&cursor, UNW_X86_64_RBP, &fp);
    return status == 0 || !pc ? RULE_OUTERMOST : rule_from(pc, sp, fp);
}

static bool find_in(unw_addr_space_t space, uintptr_t address, uint32_t *rule)
{
    struct dl_find_object found;
    if (!space || _dl_find_object((void *)address, &found) != 0)
        return false;
    *rule = step_once(space, &(struct probe){address, found.dlfo_eh_frame});
    return true;
}

bool frame_rule_find(uintptr_t address, uint32_t *rule)
{
    return find_in(machine, address, rule);
}

static void make_machine(void)
{
    static unw_accessors_t accessors = {
        .find_proc_info = find_procedure,
        .put_unwind_info = drop_procedure,
        .get_dyn_info_list_addr = no_dynamic_code,
        .access_mem = read_memory,
        .access_reg = read_register,
    };
    unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
    if (!space)
        return;
    unw_set_caching_policy(space, UNW_CACHE_NONE);

    /* The first step sets libunwind up and binds its symbols, which a signal handler must not. */
    uint32_t rule;
    find_in(space, (uintptr_t)make_machine, &rule);
    machine = space;
}

void frame_rule_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_machine);
}
