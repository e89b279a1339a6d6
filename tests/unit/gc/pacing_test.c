/* When cycles run, and how much memory the runtime holds. */
#include "runtime/gc/caretaker.h"
#include "runtime/os/os.h"
#include "tests/support/gc.h"

#include <string.h>

enum { MIB = 1 << 20, BLOCK = 1024 };

struct link {
    WEFT_REF(struct link) next;
    char padding[56];
};
static WEFT_TYPE(link_type, struct link, next);

static weft_ref *hold(size_t bytes)
{
    weft_ref *blocks = WEFT_NEW_ARRAY(weft_ref_type, bytes / BLOCK);
    for (size_t i = 0; i < bytes / BLOCK; i++)
        WEFT_STORE(blocks[i], weft_new_bytes(BLOCK));
    return blocks;
}

static uint64_t held_by_runtime(void)
{
    weft_mem_stats stats = read_stats();
    return stats.sys - stats.heap_released;
}

/* Makes garbage, and returns the most that the runtime held meanwhile. */
static uint64_t churn(size_t bytes)
{
    uint64_t most = 0;
    for (size_t i = 0; i < bytes / BLOCK; i++) {
        weft_new_bytes(BLOCK);
        uint64_t held = i % 64 ? 0 : held_by_runtime();
        most = held > most ? held : most;
    }
    return most;
}

GOROUTINE_TEST(the_goal_counts_the_live_heap_and_the_roots, "")
{
    EXPECT(read_stats().next_gc == 4 * MIB);
    EXPECT(weft_set_gc_percent(50) == 100 && read_stats().next_gc == 2 * MIB);
    weft_ref *blocks = hold(8 * MIB);
    weft_chan *ch = weft_chan_make(sizeof(void *), MIB / sizeof(void *));
    weft_gc();
    weft_mem_stats stats = read_stats();
    EXPECT(stats.heap_live >= 8 * MIB && stats.root_bytes > MIB);
    EXPECT(stats.next_gc == stats.heap_live + (stats.heap_live + stats.root_bytes) / 2);
    weft_chan_free(ch);
    weft_keep_alive(blocks);
}

GOROUTINE_TEST(garbage_is_collected_by_its_goal, "")
{
    weft_ref *blocks = hold(8 * MIB);
    EXPECT(churn(128 * MIB) < 40 * MIB);
    EXPECT(read_stats().num_gc >= 8 && read_stats().num_gc <= 32 && !read_stats().num_forced_gc);
    weft_keep_alive(blocks);
}

GOROUTINE_TEST(large_garbage_is_collected_by_its_goal, "")
{
    for (int i = 0; i < 200; i++)
        weft_new_bytes(MIB + i * BLOCK);
    EXPECT(read_stats().heap_sys < 40 * MIB);
}

GOROUTINE_TEST(with_gogc_off_only_a_call_collects, "")
{
    weft_set_gc_percent(-1);
    churn(32 * MIB);
    EXPECT(read_stats().num_gc == 0 && read_stats().next_gc == UINT64_MAX);
    weft_gc();
    EXPECT(read_stats().heap_alloc < MIB && weft_set_gc_percent(100) == -1);
}

GOROUTINE_TEST(a_limit_is_used_and_kept, "")
{
    weft_set_gc_percent(-1);
    EXPECT(weft_set_memory_limit(48 * MIB) == INT64_MAX && weft_set_memory_limit(-1) == 48 * MIB);
    weft_ref *blocks = hold(16 * MIB);
    uint64_t most = churn(256 * MIB);
    EXPECT(most > 36 * MIB && most <= 48 * MIB);
    weft_keep_alive(blocks);
}

static void park_on_deep_stack(void *ch)
{
    char area[128 << 10];
    explicit_bzero(area, sizeof area);
    weft_chan_recv(ch, NULL);
}

GOROUTINE_TEST(stacks_count_against_the_limit, "")
{
    weft_set_gc_percent(-1);
    weft_set_memory_limit(64 * MIB);
    weft_chan *ch = weft_chan_make(0, 0);
    for (int i = 0; i < 256; i++)
        must_go(park_on_deep_stack, ch);
    while (read_stats().next_gc > 48 * MIB) {
        weft_sleep(20 * WEFT_MILLISECOND);
        weft_gc();
    }
    EXPECT(read_stats().stack_sys > 8 * MIB);
    weft_chan_close(ch);
}

/* Without the limiter, each few bytes of this would cost a whole cycle. */
GOROUTINE_TEST(past_the_limit_the_limiter_lets_the_program_advance, "")
{
    weft_maxprocs(1);
    struct link *list = NULL;
    for (int i = 0; i < 8 * MIB / 64; i++) {
        struct link *link = WEFT_NEW(link_type);
        WEFT_STORE(link->next, list);
        list = link;
    }
    weft_set_memory_limit(MIB);
    while (!read_stats().limiter_last_cycle)
        churn(MIB);
    weft_keep_alive(list);
}

static uint64_t resident_bytes(void)
{
    char text[128];
    EXPECT(os_read_file("/proc/self/statm", text, sizeof text));
    return strtoull(strchr(text, ' '), NULL, 10) * ARCH_PAGE;
}

GOROUTINE_TEST(free_pages_go_back_on_request_and_come_back_zeroed, "")
{
    weft_ref *blocks = hold(32 * MIB);
    for (size_t i = 0; i < 32 * MIB / BLOCK; i++)
        memset(blocks[i].ptr, 1, BLOCK);
    uint64_t before = resident_bytes();
    weft_gc_clear(blocks, 32 * MIB / BLOCK * sizeof *blocks);
    weft_gc_release_memory();
    EXPECT(read_stats().heap_released == read_stats().heap_idle && held_by_runtime() < 4 * MIB);
    EXPECT(resident_bytes() < before - 16 * MIB);
    char *again = weft_new_bytes(32 * MIB);
    EXPECT(!again[0] && !memcmp(again, again + 1, 32 * MIB - 1));
}

GOROUTINE_TEST(an_idle_program_collects_and_gives_its_pages_back, "")
{
    caretaker_periods = (struct caretaker_periods){5 * WEFT_MILLISECOND, 50 * WEFT_MILLISECOND};
    weft_gc_clear(hold(64 * MIB), 64 * MIB / BLOCK * sizeof(weft_ref));
    while (held_by_runtime() > 8 * MIB)
        weft_sleep(10 * WEFT_MILLISECOND);
    EXPECT(!read_stats().num_forced_gc);
}

GOROUTINE_TEST(the_number_of_ps_may_change_while_marking, "clobberfree=1,gccheckmark=1")
{
    weft_set_gc_percent(5);
    weft_ref *blocks = hold(4 * MIB);
    for (int i = 0; i < 100; i++) {
        weft_maxprocs(1 + i * 5 % 7);
        churn(MIB / 8);
    }
    weft_gc();
    EXPECT(read_stats().heap_live >= 4 * MIB);
    weft_keep_alive(blocks);
}

TEST_MAIN(the_goal_counts_the_live_heap_and_the_roots, garbage_is_collected_by_its_goal,
          large_garbage_is_collected_by_its_goal, with_gogc_off_only_a_call_collects,
          a_limit_is_used_and_kept, stacks_count_against_the_limit,
          past_the_limit_the_limiter_lets_the_program_advance,
          free_pages_go_back_on_request_and_come_back_zeroed,
          an_idle_program_collects_and_gives_its_pages_back,
          the_number_of_ps_may_change_while_marking)
