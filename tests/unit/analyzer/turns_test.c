#include "analyzer/model/turns.h"
#include "tests/support/test.h"

enum { MOST = 300 };

struct cursor {
    int unused;
};

/* The plain way: one sorted array. */
static void postpone_in(struct turn *all, size_t count, size_t index, int64_t time)
{
    struct cursor *cursor = all[index].cursor;
    for (; index + 1 < count && all[index + 1].time < time; index++)
        all[index] = all[index + 1];
    all[index] = (struct turn){time, cursor};
}

static struct turn *nth(struct turns *turns, size_t index)
{
    while (turns->first + index >= turns->end)
        ck_assert(turns_extend(turns));
    return turns->first + index;
}

START_TEST(the_order_is_that_of_one_sorted_array)
{
    static struct cursor cursors[MOST];
    struct turn all[MOST + 1] = {0};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t start = 1; start <= MOST; start *= 3) {
        for (size_t i = 0; i < start; i++)
            all[i] = (struct turn){(int64_t)i / 2, &cursors[i]};
        struct turns turns;
        turns_init(&turns, g_memdup2(all, (start + 1) * sizeof *all), start);
        bool same = true;
        for (size_t count = start; count && same;) {
            size_t index = g_rand_int(random) % 20 ? 0 : g_rand_int(random) % count;
            struct turn *turn = nth(&turns, index);
            same = turn->cursor == all[index].cursor && turn->time == all[index].time;
            if (g_rand_int(random) % 50) {
                int64_t time = turn->time + g_rand_int_range(random, -2, 40);
                turns_postpone(&turns, turn, time);
                postpone_in(all, count, index, time);
            } else {
                turns_remove(&turns, turn);
                memmove(all + index, all + index + 1, (--count - index) * sizeof *all);
            }
        }
        ck_assert(same && !turns.first->cursor && !turns_extend(&turns));
        turns_clear(&turns);
    }
}
END_TEST

TEST_MAIN(the_order_is_that_of_one_sorted_array)
