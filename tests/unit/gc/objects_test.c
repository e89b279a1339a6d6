/* The shapes of collected objects, the barriered copies, cleanups and the statistics. */
#include "runtime/gc/alloc.h"
#include "tests/support/gc.h"

#include <pthread.h>
#include <string.h>

struct leaf {
    uint64_t value;
};
static WEFT_TYPE(leaf_type, struct leaf);

struct mixed {
    char tag;
    WEFT_REF(struct leaf) one;
    uintptr_t not_a_reference;
    struct {
        WEFT_REF(struct leaf) two[2];
    } inner;
};
static WEFT_TYPE(mixed_type, struct mixed, one, inner.two);

struct list {
    WEFT_REF(struct leaf) head;
    int count;
    struct mixed items[];
};
static WEFT_TYPE_WITH_TAIL(list_type, items, mixed_type, struct list, head);

static struct leaf *new_leaf(uint64_t value)
{
    struct leaf *leaf = WEFT_NEW(leaf_type);
    leaf->value = value;
    return leaf;
}

static void fill(struct mixed *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        WEFT_STORE(items[i].one, new_leaf(i));
        WEFT_STORE(items[i].inner.two[1], new_leaf(~i));
    }
}

static void expect_filled(const struct mixed *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        EXPECT(items[i].one.ptr->value == i && items[i].inner.two[1].ptr->value == ~i);
}

CHECKED_TEST(arrays_and_tails_of_every_size_keep_what_they_refer_to)
{
    for (size_t count = 0; count < 30000; count += 1 + count / 2) {
        struct mixed *array = WEFT_NEW_ARRAY(mixed_type, count);
        struct list *list = WEFT_NEW_ARRAY(list_type, count);
        WEFT_STORE(list->head, new_leaf(7));
        fill(array, count);
        fill(list->items, count);
        weft_gc();
        expect_filled(array, count);
        expect_filled(list->items, count);
        EXPECT(list->head.ptr->value == 7);
    }
}

/* The stack is conservative, so a few objects may outlive their use. */
enum { MANY = 10000, STRAGGLERS = 100 };

CHECKED_TEST(only_listed_fields_keep_objects_alive)
{
    struct mixed *array = WEFT_NEW_ARRAY(mixed_type, MANY);
    uintptr_t *bytes = weft_new_bytes(MANY * sizeof *bytes);
    for (size_t i = 0; i < MANY; i++)
        array[i].not_a_reference = bytes[i] = (uintptr_t)new_leaf(i);
    weft_gc();
    EXPECT(read_stats().heap_objects < STRAGGLERS);
    weft_keep_alive(array);
    weft_keep_alive(bytes);
}

CHECKED_TEST(an_interior_reference_keeps_the_whole_object)
{
    weft_ref *refs = WEFT_NEW_ARRAY(weft_ref_type, MANY);
    for (size_t i = 0; i < MANY; i++)
        WEFT_STORE(refs[i], (char *)memset(weft_new_bytes(100), 1, 100) + 99);
    weft_gc();
    for (size_t i = 0; i < MANY; i++)
        EXPECT(((char *)refs[i].ptr)[-99] == 1);
}

CHECKED_TEST(every_size_is_zeroed_aligned_and_apart_when_reused)
{
    for (int round = 0; round < 2; round++) {
        unsigned char *last = NULL;
        for (size_t size = 1, last_size = 0; size < 300000;
             last_size = size, size += 1 + size / 40) {
            unsigned char *bytes = weft_new_bytes(size);
            EXPECT((uintptr_t)bytes % 16 == 0 && !bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
            memset(bytes, (unsigned char)size | 1, size);
            EXPECT(!last || last[last_size - 1] == ((unsigned char)last_size | 1));
            last = bytes;
        }
        weft_gc();
    }
}

struct aligned {
    alignas(256) char first;
};
static WEFT_TYPE(aligned_type, struct aligned);

CHECKED_TEST(a_types_alignment_is_kept)
{
    for (size_t count = 1; count < 200; count++)
        EXPECT(
            ((uintptr_t)WEFT_NEW(aligned_type) | (uintptr_t)WEFT_NEW_ARRAY(aligned_type, count)) %
                256 ==
            0);
}

CHECKED_TEST(an_impossible_size_is_refused_and_the_heap_goes_on)
{
    EXPECT(!weft_try_new_array(&mixed_type, SIZE_MAX / 8));
    EXPECT(!weft_try_new_array(&list_type, SIZE_MAX / sizeof(struct mixed)));
    EXPECT(!weft_try_new_array(&weft_byte_type, (size_t)1 << 50));
    EXPECT(weft_try_new_array(&weft_byte_type, 0) && new_leaf(1)->value == 1);
}

CHECKED_TEST(a_copy_may_overlap_either_way)
{
    struct mixed *array = WEFT_NEW_ARRAY(mixed_type, MANY + 3);
    fill(array, MANY);
    weft_gc_copy(array + 3, array, MANY * sizeof *array);
    expect_filled(array + 3, MANY);
    weft_gc_copy(array, array + 3, MANY * sizeof *array);
    weft_gc_clear(array + MANY, 3 * sizeof *array);
    weft_gc();
    expect_filled(array, MANY);
    EXPECT(!array[MANY].one.ptr && !array[MANY + 2].inner.two[1].ptr);
}

static uint64_t modulus;

static int by_remainder(const void *a, const void *b)
{
    new_leaf(0); /* so that cycles begin and end during the sort */
    return (int)(((const struct mixed *)a)->one.ptr->value % modulus) -
           (int)(((const struct mixed *)b)->one.ptr->value % modulus);
}

CHECKED_TEST(a_sort_is_stable_and_loses_nothing)
{
    weft_set_gc_percent(1);
    struct mixed *array = WEFT_NEW_ARRAY(mixed_type, MANY);
    fill(array, MANY);
    modulus = 100;
    EXPECT(weft_gc_sort(array, MANY, sizeof *array, by_remainder) == WEFT_OK);
    for (size_t i = 0; i < MANY; i++)
        EXPECT(array[i].one.ptr->value == i % 100 * 100 + i / 100);
    modulus = MANY;
    EXPECT(weft_gc_sort(array, MANY, sizeof *array, by_remainder) == WEFT_OK);
    weft_gc();
    expect_filled(array, MANY);
}

static unsigned char times_cleaned[MANY];
static _Atomic size_t cleaned;

static void clean(void *leaf)
{
    times_cleaned[((struct leaf *)leaf)->value]++;
    cleaned++;
}

CHECKED_TEST(cleanups_run_once_for_the_dead_and_never_for_the_living)
{
    weft_ref *kept = WEFT_NEW_ARRAY(weft_ref_type, MANY);
    for (size_t i = 0; i < MANY; i++) {
        struct mixed *object = WEFT_NEW(mixed_type);
        EXPECT(weft_add_cleanup(&object->inner, clean, new_leaf(i)) == WEFT_OK);
        WEFT_STORE(kept[i], i % 2 ? object : NULL);
    }
    weft_gc();
    weft_gc();
    while (weft_goroutine_count() > 1)
        weft_sleep(WEFT_MILLISECOND);
    EXPECT(cleaned > MANY / 2 - STRAGGLERS);
    for (size_t i = 0; i < MANY; i++)
        EXPECT(times_cleaned[i] <= (i % 2 ? 0 : 1));
    weft_keep_alive(kept);
}

CHECKED_TEST(a_cleanup_that_could_never_run_is_refused)
{
    struct mixed *object = WEFT_NEW(mixed_type);
    EXPECT(weft_add_cleanup(object, clean, &object->inner) == WEFT_INVALID);
    EXPECT(weft_add_cleanup(&cleaned, clean, NULL) == WEFT_INVALID);
}

CHECKED_TEST(the_statistics_add_up)
{
    EXPECT(read_stats().heap_sys == 0 && read_stats().gc_sys == 0);
    weft_ref *kept = WEFT_NEW_ARRAY(weft_ref_type, 1024);
    for (size_t i = 0; i < MANY; i++)
        WEFT_STORE(kept[i % 1024], weft_new_bytes(64));
    weft_mem_stats before = read_stats();
    EXPECT(before.mallocs == MANY + 1 && before.total_alloc == MANY * 64 + 8192);
    EXPECT(before.heap_alloc == before.total_alloc && !before.frees && !before.num_gc);

    weft_gc();
    weft_mem_stats after = read_stats();
    EXPECT(after.heap_objects >= 1025 && after.heap_objects < 1025 + STRAGGLERS);
    EXPECT(after.heap_alloc == (after.heap_objects - 1) * 64 + 8192);
    EXPECT(after.frees == after.mallocs - after.heap_objects);
    EXPECT(after.num_gc == 1 && after.num_forced_gc == 1 && after.last_gc == after.pause_end[0]);
    EXPECT(after.pause_ns[0] > 0 && after.pause_total_ns == after.pause_ns[0]);
    EXPECT(after.heap_inuse >= after.heap_alloc && after.heap_inuse < before.heap_inuse);
    EXPECT(after.sys == after.heap_inuse + after.heap_idle + after.stack_sys + after.gc_sys);
    weft_keep_alive(kept);
}

static void *allocate_by_handles(void *unused)
{
    weft_handle *first = weft_handle_new(&leaf_type, 1);
    ((struct leaf *)weft_handle_get(first))->value = 5;
    for (int i = 0; i < 200; i++)
        weft_handle_free(weft_handle_new(&leaf_type, MANY));
    weft_gc();
    EXPECT(((struct leaf *)weft_handle_get(first))->value == 5);
    weft_handle_free(first);
    return unused;
}

CHECKED_TEST(a_plain_thread_allocates_through_handles)
{
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, allocate_by_handles, NULL) &&
           !pthread_join(thread, NULL));
    EXPECT(read_stats().num_gc > 1);
}

static void collect(void *unused)
{
    (void)unused;
    weft_gc();
}

START_TEST(a_handle_works_before_and_after_the_runtime_runs)
{
    weft_handle *early = weft_handle_new(&leaf_type, 1);
    ((struct leaf *)weft_handle_get(early))->value = 5;
    for (int i = 0; i < 200; i++)
        weft_handle_free(weft_handle_new(&leaf_type, MANY));
    run_on(2, collect, NULL);
    for (int i = 0; i < 200; i++)
        weft_handle_free(weft_handle_new(&leaf_type, MANY));
    ck_assert_uint_eq(((struct leaf *)weft_handle_get(early))->value, 5);
    weft_handle_free(early);
}
END_TEST

static size_t samples;

static uint64_t constant_gap(struct m *m)
{
    (void)m;
    return 1600;
}

static void count_sample(struct m *m, void *object, size_t bytes, const weft_type *type, bool boxed)
{
    samples += m && object && bytes == 16 && type == &leaf_type && !boxed;
}

CHECKED_TEST(the_sampler_sees_one_allocation_in_each_gap)
{
    weft_maxprocs(1);
    gc_set_sampler(&(struct alloc_sampler){constant_gap, count_sample});
    for (size_t i = 0; i < MANY; i++)
        new_leaf(i);
    gc_set_sampler(NULL);
    EXPECT(samples == MANY / 100);
}

TEST_MAIN(arrays_and_tails_of_every_size_keep_what_they_refer_to,
          only_listed_fields_keep_objects_alive, an_interior_reference_keeps_the_whole_object,
          every_size_is_zeroed_aligned_and_apart_when_reused, a_types_alignment_is_kept,
          an_impossible_size_is_refused_and_the_heap_goes_on, a_copy_may_overlap_either_way,
          a_sort_is_stable_and_loses_nothing,
          cleanups_run_once_for_the_dead_and_never_for_the_living,
          a_cleanup_that_could_never_run_is_refused, the_statistics_add_up,
          a_plain_thread_allocates_through_handles,
          a_handle_works_before_and_after_the_runtime_runs,
          the_sampler_sees_one_allocation_in_each_gap)
