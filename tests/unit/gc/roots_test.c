/* Each kind of root keeps an object alive by itself. There is one object in the heap, known only by
 * a disguised address; a goroutine puts it in the root under test, and the count of objects tells
 * whether it lives. tests/matrix/gc-compilers.sh runs this under each compiler and -O level. */
#include "runtime/debug/sanitizer.h"
#include "tests/support/run.h"

#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SMALL = 64, LARGE = 64 << 10, FILL = 0x5a };

struct trial {
    size_t size;
    void (*hold)(void *);   /* ends, or else sets `holding` and waits for `released` */
    void (*let_go)(void *); /* may be null */
    bool needs_signal;
    uint64_t while_held, afterwards;
    atomic_bool intact;
};

static _Atomic uintptr_t disguised;
static atomic_bool holding, ended, released;
static size_t object_size;
static weft_chan *channel;

static char *reveal(size_t offset)
{
    char *pointer = (char *)~disguised + offset;
    __asm__ volatile("" : "+r"(pointer));
    return pointer;
}

static void wait_for(atomic_bool *flag)
{
    while (!atomic_load(flag))
        weft_sleep(100 * WEFT_MICROSECOND);
}

static void wait_until_alone(void)
{
    while (weft_goroutine_count() > 1)
        weft_sleep(100 * WEFT_MICROSECOND);
}

static void run_to_end(void (*fn)(void *), void *arg)
{
    size_t before = weft_goroutine_count();
    must_go(fn, arg);
    while (weft_goroutine_count() > before)
        weft_sleep(100 * WEFT_MICROSECOND);
}

static uint64_t survivors(void)
{
    weft_gc();
    weft_mem_stats stats;
    weft_read_mem_stats(&stats);
    return stats.heap_objects;
}

static void make(void *unused)
{
    (void)unused;
    disguised = ~(uintptr_t)memset(weft_new_bytes(object_size), FILL, object_size);
}

/* Runs on the stack that `make` has left, and that the next goroutine will get. */
static void scrub(void *unused)
{
    (void)unused;
    char area[16 << 10];
    explicit_bzero(area, sizeof area);
}

static void inspect(void *trial)
{
    ((struct trial *)trial)->intact = *reveal(0) == FILL && *reveal(object_size - 1) == FILL;
}

static void hold(void *trial)
{
    ((struct trial *)trial)->hold(NULL);
    ended = true;
}

static void try_root(void *arg)
{
    struct trial *trial = arg;
    object_size = trial->size ? trial->size : SMALL;
    channel = weft_chan_make(sizeof(void *), 1);
    run_to_end(make, NULL);
    run_to_end(scrub, NULL);
    must_go(hold, trial);
    while (!holding && !(ended && weft_goroutine_count() == 1))
        weft_sleep(100 * WEFT_MICROSECOND);
    survivors();
    trial->while_held = survivors();
    if (trial->while_held)
        run_to_end(inspect, trial);
    if (!trial->intact)
        return;
    released = true;
    if (trial->let_go)
        must_go(trial->let_go, NULL);
    wait_until_alone();
    trial->afterwards = survivors();
}

static void expect_root(struct trial trial)
{
    if (trial.needs_signal && sanitizer_finds_races()) /* which delays signals until a call */
        return;
    setenv("GODEBUG", "clobberfree=1", 1);
    run_on(1, try_root, &trial);
    ck_assert_uint_eq(trial.while_held, 1);
    ck_assert(trial.intact);
    ck_assert_uint_eq(trial.afterwards, 0);
}

#define ROOT_TEST(name, ...)                      \
    START_TEST(name)                              \
    {                                             \
        expect_root((struct trial){__VA_ARGS__}); \
    }                                             \
    END_TEST

static void hold_pointer(void *pointer)
{
    holding = true;
    wait_for(&released);
    weft_keep_alive(pointer);
}

static void on_stack(void *unused)
{
    (void)unused;
    hold_pointer(reveal(0));
}
ROOT_TEST(a_parked_stack, .hold = on_stack)

static void inside(void *unused)
{
    (void)unused;
    hold_pointer(reveal(object_size - 3));
}
ROOT_TEST(an_interior_pointer, .hold = inside)
ROOT_TEST(an_interior_pointer_to_a_large_object, .size = LARGE, .hold = inside)

/* It also keeps the slot that it points at, which a sweep has freed and which so is not counted. */
static void past_the_end(void *unused)
{
    (void)unused;
    weft_handle *handle = weft_handle_make(reveal(0));
    weft_gc();
    weft_handle_free(handle);
    hold_pointer(reveal(object_size));
}
ROOT_TEST(a_pointer_past_the_end, .hold = past_the_end)
ROOT_TEST(a_pointer_past_the_end_of_a_large_object, .size = LARGE, .hold = past_the_end)

static void in_register(void *unused)
{
    (void)unused;
    uintptr_t word = disguised;
    __asm__ volatile("not %0; movb $1, %1; 1: cmpb $0, %2; je 1b; not %0"
                     : "+c"(word), "=m"(holding)
                     : "m"(released));
}
ROOT_TEST(a_register_of_a_preempted_goroutine, .hold = in_register, .needs_signal = true)

static void in_vector_register(void *unused)
{
    (void)unused;
    uintptr_t word = disguised;
    __asm__ volatile("not %0; movq %0, %%xmm7; not %0; movb $1, %1; 1: cmpb $0, %2; je 1b;"
                     "pxor %%xmm7, %%xmm7"
                     : "+c"(word), "=m"(holding)
                     : "m"(released)
                     : "xmm7");
}
ROOT_TEST(a_vector_register_of_a_preempted_goroutine, .hold = in_vector_register,
          .needs_signal = true)

static void store_through(void *out)
{
    *(char **)out = reveal(0);
}

static void through_out(void *unused)
{
    (void)unused;
    char *result = NULL;
    must_go(store_through, &result);
    while (weft_goroutine_count() > 2)
        weft_yield();
    hold_pointer(&result);
}
ROOT_TEST(a_store_through_out_into_another_stack, .hold = through_out)

static void send_object(void *unused)
{
    (void)unused;
    weft_chan_send(channel, &(char *){reveal(0)});
}

static void drop_from_channel(void *unused)
{
    (void)unused;
    while (weft_goroutine_count() > 2 || weft_chan_len(channel))
        weft_select_for(&(weft_case){.ch = channel}, 1, WEFT_MILLISECOND);
}
ROOT_TEST(a_channel_buffer, .hold = send_object, .let_go = drop_from_channel)

static void park_sending(void *unused)
{
    weft_chan_send(channel, &unused);
    holding = true;
    send_object(NULL);
}
ROOT_TEST(a_parked_send, .hold = park_sending, .let_go = drop_from_channel)

static weft_local local;

static __attribute__((noinline)) void set_local(void)
{
    weft_local_set(&local, reveal(0));
}

static void in_local(void *unused)
{
    set_local();
    scrub(unused);
    hold_pointer(NULL);
}
ROOT_TEST(goroutine_local_storage, .hold = in_local)

static weft_timer *timer;

static void in_timer(void *unused)
{
    (void)unused;
    timer = weft_after(3600 * WEFT_SECOND, hold_pointer, reveal(0));
}

static void free_timer(void *unused)
{
    (void)unused;
    weft_timer_free(timer);
}
ROOT_TEST(a_timers_argument, .hold = in_timer, .let_go = free_timer)

static weft_context *context;

static void in_context(void *unused)
{
    (void)unused;
    context = weft_context_with_value(NULL, &context, reveal(0));
}

static void free_context(void *unused)
{
    (void)unused;
    weft_context_free(context);
}
ROOT_TEST(a_contexts_value, .hold = in_context, .let_go = free_context)

static int pipe_ends[2];

static void in_read(void *unused)
{
    (void)unused;
    holding = pipe(pipe_ends) == 0;
    if (read(pipe_ends[0], reveal(1), 1) != 1)
        abort();
}

static void in_raw_read(void *unused)
{
    (void)unused;
    holding = pipe(pipe_ends) == 0;
    if (syscall(SYS_read, pipe_ends[0], reveal(0), 1) != 1)
        abort();
}

static void write_pipe(void *unused)
{
    (void)unused;
    if (write(pipe_ends[1], "x", 1) != 1)
        abort();
}
ROOT_TEST(the_buffer_of_a_blocked_read, .hold = in_read, .let_go = write_pipe)
ROOT_TEST(the_buffer_of_a_raw_system_call, .hold = in_raw_read, .let_go = write_pipe)

static weft_handle *handle;

static void in_handle(void *unused)
{
    (void)unused;
    handle = weft_handle_make(reveal(0));
}

static void *free_handle(void *unused)
{
    weft_handle_free(handle);
    return unused;
}

static void free_handle_on_plain_thread(void *unused)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, free_handle, unused) || pthread_join(thread, NULL))
        abort();
}
ROOT_TEST(a_handle, .hold = in_handle, .let_go = free_handle_on_plain_thread)

static struct registry {
    WEFT_ROOT(char) root;
} * registry;

static void in_moved_root(void *unused)
{
    (void)unused;
    registry = calloc(1, sizeof *registry);
    WEFT_SET_ROOT(registry->root, reveal(0));
    registry = reallocarray(registry, 100000, sizeof *registry);
}

static void clear_root(void *unused)
{
    (void)unused;
    WEFT_SET_ROOT(registry->root, NULL);
    free(registry);
}
ROOT_TEST(a_root_in_memory_that_moves, .hold = in_moved_root, .let_go = clear_root)

/* With one P, the cycle begins before the new goroutine can run. */
static void try_argument(void *trial)
{
    object_size = SMALL;
    run_to_end(make, NULL);
    must_go(hold_pointer, reveal(0));
    scrub(NULL);
    ((struct trial *)trial)->while_held = survivors();
}

START_TEST(the_argument_of_a_goroutine_that_has_not_run)
{
    struct trial trial = {0};
    run_on(1, try_argument, &trial);
    ck_assert_uint_eq(trial.while_held, 1);
}
END_TEST

static void in_no_root(void *unused)
{
    (void)unused;
    static char *volatile global;
    static _Thread_local char *volatile per_thread;
    global = per_thread = reveal(0);
    weft_keep_alive(global);
}

START_TEST(plain_globals_and_thread_locals_are_not_roots)
{
    struct trial trial = {.hold = in_no_root};
    run_on(1, try_root, &trial);
    ck_assert_uint_eq(trial.while_held, 0);
}
END_TEST

TEST_MAIN(a_parked_stack, an_interior_pointer, an_interior_pointer_to_a_large_object,
          a_pointer_past_the_end, a_pointer_past_the_end_of_a_large_object,
          a_register_of_a_preempted_goroutine, a_vector_register_of_a_preempted_goroutine,
          a_store_through_out_into_another_stack, a_channel_buffer, a_parked_send,
          goroutine_local_storage, a_timers_argument, a_contexts_value,
          the_buffer_of_a_blocked_read, the_buffer_of_a_raw_system_call, a_handle,
          a_root_in_memory_that_moves, the_argument_of_a_goroutine_that_has_not_run,
          plain_globals_and_thread_locals_are_not_roots)
