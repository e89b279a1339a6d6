#include "tests/support/profile.h"

#include "runtime/base/compiler.h"

struct node {
    WEFT_REF(struct node) next;
    int64_t padding[7];
};
static WEFT_TYPE(node_type, struct node, next);

static WEFT_ROOT(struct node) kept;
static void *volatile sink;
static FILE *files[3];

enum { NODE = sizeof(struct node), MIB = 1 << 20 };

static NOINLINE void keep_nodes(int count)
{
    struct node *first = kept.ptr;
    for (int i = 0; i < count; i++) {
        struct node *node = WEFT_NEW(node_type);
        WEFT_STORE(node->next, first);
        first = node;
    }
    WEFT_SET_ROOT(kept, first);
}

static NOINLINE void drop_nodes(int count)
{
    for (int i = 0; i < count; i++)
        sink = WEFT_NEW(node_type);
}

static NOINLINE void drop_buffer(size_t bytes)
{
    sink = weft_new_bytes(bytes);
}

/* In turns, which a sampler with a fixed gap would fall into step with. */
static void allocate_known_split(void *unused)
{
    (void)unused;
    keep_nodes(16 * MIB / NODE);
    for (int i = 0; i < 12 * 1024; i++) {
        drop_nodes(2048 / NODE);
        drop_buffer(2048);
        drop_buffer(2048);
    }
    weft_gc();
    files[0] = must_write(WEFT_PROFILE_HEAP);
}

/* With 16,384 samples or more at each site, 5% is over six standard deviations. */
START_TEST(matches_a_known_split)
{
    ck_assert_int_eq(weft_set_mem_profile_rate(1024), 512 << 10);
    run_on(2, allocate_known_split, NULL);
    const Pprof__Profile *profile = profile_read(files[0]);
    assert_within_5_percent(profile_sum(profile, "alloc_space", "<keep_nodes"), 16 * MIB);
    assert_within_5_percent(profile_sum(profile, "alloc_space", "<drop_nodes"), 24 * MIB);
    assert_within_5_percent(profile_sum(profile, "alloc_space", "<drop_buffer"), 48 * MIB);
    assert_within_5_percent(profile_sum(profile, "alloc_objects", "<drop_buffer"), 24 * 1024);
    assert_within_5_percent(profile_sum(profile, "inuse_space", NULL), 16 * MIB);
    assert_within_5_percent(profile_sum(profile, "inuse_space", "type=struct node"), 16 * MIB);
}
END_TEST

static void allocate_around_cycles(void *unused)
{
    (void)unused;
    keep_nodes(100);
    weft_gc();
    weft_profile *interval = must_start(WEFT_PROFILE_ALLOCS);
    drop_nodes(1000);
    keep_nodes(50);
    files[0] = must_write(WEFT_PROFILE_HEAP);
    weft_gc();
    weft_gc();
    weft_gc();
    files[1] = must_write(WEFT_PROFILE_HEAP);
    files[2] = must_stop(interval);
}

START_TEST(in_use_is_what_the_last_cycle_found)
{
    setenv("GODEBUG", "memprofilerate=1", true);
    run_on(1, allocate_around_cycles, NULL);
    const Pprof__Profile *between = profile_read(files[0]), *after = profile_read(files[1]);
    ck_assert_double_eq(profile_sum(between, "alloc_objects", "type=struct node"), 1150);
    ck_assert_double_eq(profile_sum(between, "inuse_objects", "type=struct node"), 100);
    ck_assert_double_eq(profile_sum(after, "inuse_space", "keep_nodes"), 150 * NODE);
    /* A stale word on the stack may keep one or two. */
    ck_assert_double_lt(profile_sum(after, "inuse_objects", "drop_nodes"), 10);

    const Pprof__Profile *interval = profile_read(files[2]);
    ck_assert_double_eq(profile_sum(interval, "alloc_objects", "keep_nodes"), 50);
    ck_assert_str_eq(interval->string_table[interval->default_sample_type], "alloc_space");
}
END_TEST

static void box_then_turn_off(void *unused)
{
    (void)unused;
    drop_nodes(3);
    for (int i = 0; i < 7; i++)
        sink = WEFT_BOX(weft_double_type, i + 0.5).data;
    weft_set_mem_profile_rate(0);
    drop_nodes(MIB / NODE);
    files[0] = must_write(WEFT_PROFILE_ALLOCS);
}

START_TEST(boxing_is_marked_and_rate_zero_is_off)
{
    weft_set_mem_profile_rate(1);
    run_on(1, box_then_turn_off, NULL);
    const Pprof__Profile *profile = profile_read(files[0]);
    ck_assert_double_eq(profile_sum(profile, "alloc_objects", "boxed=true"), 7);
    ck_assert_double_eq(profile_sum(profile, "alloc_objects", "boxed=false"), 3);
}
END_TEST

TEST_MAIN(matches_a_known_split, in_use_is_what_the_last_cycle_found,
          boxing_is_marked_and_rate_zero_is_off)
