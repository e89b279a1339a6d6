#include "tests/support/sample_recording.h"
#include "tests/support/test.h"
#include "tracer/ring_settings.h"
#include "tracer/unwind.h"

#include <errno.h>
#include <sys/mman.h>

static int collect(void *state, const void *data, size_t bytes, bool whole)
{
    (void)whole;
    bytes_add(state, data, bytes);
    return 0;
}

static struct finished finish(struct recording *recording, struct bytes *trace)
{
    struct finisher *finisher =
        finisher_open(recording, (struct sink){collect, trace, FORMAT_GO}, 0, 0);
    _Atomic uint64_t cursor = 0;
    ck_assert_int_eq(finisher_follow(finisher, &cursor, UINT64_MAX), 0);
    struct finished finished = finisher_progress(finisher);
    finisher_close(finisher);
    return finished;
}

START_TEST(every_cap_holds_its_parts)
{
    uint64_t random = test_seed();
    for (int i = 0; i < 10000; i++) {
        uint64_t cap = RING_MIN_BYTES + (test_random(&random) % RING_MAX_BYTES >> i % 16);
        struct geometry parts = recording_geometry(cap);
        ck_assert_uint_le(parts.total_bytes, cap);
        ck_assert(parts.ring_bytes >= cap * 2 / 5 && parts.ring_bytes < cap);
        ck_assert_uint_eq(parts.ring_bytes % 4096, 0);
    }
}
END_TEST

START_TEST(recovery_closes_the_open_generation_once)
{
    struct recording recording;
    struct bytes trace = {0};
    ck_assert(sample_recording(&recording));
    ck_assert_uint_eq(finish(&recording, &trace).generations, 2);
    for (int i = 0; i < 2; i++) {
        ck_assert(store_recover(&recording));
        struct finished finished = finish(&recording, &trace);
        ck_assert_uint_eq(finished.generations, 3);
        ck_assert_uint_eq(finished.lost_events, SAMPLE_DROPPED);
    }
    ck_assert_ptr_nonnull(memmem(trace.data, trace.size, "third", 5));
    bytes_free(&trace);
}
END_TEST

START_TEST(a_full_pool_drops_events_and_counts_each)
{
    enum { EVENTS = 200000 };
    struct recording recording;
    struct writer writer;
    struct bytes trace = {0};
    ck_assert_int_eq(recording_create(&recording, RING_MIN_BYTES, -1), 0);
    writer_join(&writer, &recording, recording_prepare(&recording, 1, (struct opening){.time = 1}),
                1);
    uint64_t kept = 0;
    for (int i = 0; i < EVENTS; i++)
        kept += WRITE(&writer, HEAP_ALLOC, i);
    ck_assert(store_recover(&recording));
    struct finished finished = finish(&recording, &trace);
    ck_assert_uint_lt(kept, EVENTS);
    ck_assert_uint_eq(finished.events, kept);
    ck_assert_uint_eq(finished.lost_events, EVENTS - kept);
    bytes_free(&trace);
}
END_TEST

START_TEST(a_table_keeps_each_stack_once_until_it_is_full)
{
    struct recording recording;
    ck_assert_int_eq(recording_create(&recording, RING_MIN_BYTES, -1), 0);
    struct generation *generation = recording_prepare(&recording, 1, (struct opening){.time = 1});
    uint32_t count = 0;
    while (table_stack(&recording, generation, (uint64_t[]){0, count + 1}, 2) == count + 1)
        count++;
    ck_assert(count > 256 && table_fullness(&recording, generation) > 90);
    for (uint32_t i = 1; i <= count; i++)
        ck_assert_uint_eq(table_stack(&recording, generation, (uint64_t[]){0, i}, 2), i);
}
END_TEST

/* The stack lies between two pages that fault, and holds pointers into all three and into code. */
START_TEST(a_walk_over_rubbish_stays_in_its_stack)
{
    enum { PAGE = 4096, WORDS = PAGE / sizeof(uintptr_t), LIMIT = 64 };
    char *pages = mmap(NULL, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uintptr_t *stack = (uintptr_t *)(pages + PAGE);
    ck_assert_int_eq(mprotect(stack, PAGE, PROT_READ | PROT_WRITE), 0);
    unwind_init();
    uint64_t random = test_seed(), pcs[LIMIT], frames = 0;
    for (int round = 0; round < 2000; round++) {
        for (size_t i = 0; i < WORDS; i++) {
            uint64_t word = test_random(&random);
            stack[i] = word % 3 == 0   ? word
                       : word % 3 == 1 ? (uintptr_t)pages + (word >> 8) % (3 * WORDS) * 8
                                       : (uintptr_t)unwind + (word >> 8) % 2000;
        }
        struct unwind_start start = {stack[0], (uintptr_t)stack, stack[1]};
        frames += unwind(&start, (uintptr_t)(stack + WORDS), pcs, LIMIT);
    }
    ck_assert_uint_gt(frames, 2000);
}
END_TEST

START_TEST(settings_are_read_as_people_type_them)
{
    struct ring_settings settings = {0};
    char problem[RING_PROBLEM_BYTES];
    ck_assert(ring_parse_size(" 64 MiB\r\n", &settings, problem));
    ck_assert(
        ring_parse_triggers("task = 1.5s, goroutines=10000,budget=1G,\r\n", &settings, problem));
    ck_assert(settings.cap == 64 << 20 && settings.task_ns == 1500000000);
    ck_assert(settings.goroutines == 10000 && settings.budget_bytes == 1 << 30);
    const char *bad[] = {"task", "task=", "task=5", "task=-1s", "goroutines=1ms", "nap=1s"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        ck_assert(!ring_parse_triggers(bad[i], &settings, problem));
        ck_assert_ptr_nonnull(strstr(problem, bad[i]));
    }
}
END_TEST

TEST_MAIN(every_cap_holds_its_parts, recovery_closes_the_open_generation_once,
          a_full_pool_drops_events_and_counts_each, a_table_keeps_each_stack_once_until_it_is_full,
          a_walk_over_rubbish_stays_in_its_stack, settings_are_read_as_people_type_them)
