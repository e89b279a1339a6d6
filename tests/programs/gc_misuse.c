/* gc_misuse CASE: programs that go wrong, or just collect, for scripts to watch from outside. */
#include <weft.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pair {
    WEFT_REF(struct pair) listed, forgotten;
    long value;
};
static WEFT_TYPE(pair_type, struct pair, listed);

WEFT_METHOD(area, int (*)(void *self));
WEFT_INTERFACE(shape, area);

static void churn(void)
{
    for (int i = 0; i < 20000; i++)
        weft_new_bytes(1000);
    weft_gc();
}

static struct pair *volatile not_a_root[100];

static void fill_global(void)
{
    for (int i = 0; i < 100; i++)
        (not_a_root[i] = WEFT_NEW(pair_type))->value = 1;
}

static void use_after_free(void)
{
    fill_global();
    weft_gc();
    printf("%lx\n", not_a_root[50]->value);
}

static void collect_for_ever(void *unused)
{
    for ((void)unused;;)
        weft_gc();
}

/* Makes a cycle begin while an object is in no root, and then stores it with no barrier. */
static void skip_barrier(void)
{
    weft_maxprocs(1);
    weft_go(collect_for_ever, NULL);
    for (;;) {
        fill_global();
        weft_yield();
        struct pair *holder = WEFT_NEW(pair_type), *hidden = not_a_root[50];
        memcpy((void *)&holder->listed, &hidden, sizeof hidden);
        weft_yield();
    }
}

static void forget_field(void)
{
    struct pair *pair = WEFT_NEW(pair_type);
    WEFT_STORE(pair->listed, pair);
    WEFT_STORE(pair->forgotten, pair);
}

static void exhaust(void)
{
    for (struct pair *list = NULL;;) {
        struct pair *more = WEFT_NEW_ARRAY(pair_type, 1000);
        WEFT_STORE(more->listed, list);
        list = more;
    }
}

static void recover(void)
{
    enum { MOST = 1 << 16, BYTES = 1 << 20 };
    weft_set_gc_percent(-1);
    weft_ref *blocks = WEFT_NEW_ARRAY(weft_ref_type, MOST);
    int count = 0;
    for (char *block; count < MOST && (block = weft_try_new_array(&weft_byte_type, BYTES));
         count++) {
        block[0] = 1;
        WEFT_STORE(blocks[count], block);
    }
    for (int i = 0; i < count; i++) {
        if (count == MOST || *(char *)blocks[i].ptr != 1)
            abort();
        WEFT_STORE(blocks[i], NULL);
    }
    for (int i = 0; i < 2 * count; i++)
        weft_new_bytes(BYTES);
}

static void *allocate(void *unused)
{
    (void)unused;
    return WEFT_NEW(pair_type);
}

static void on_plain_thread(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, allocate, NULL) == 0)
        pthread_join(thread, NULL);
}

static void missing_method(void)
{
    WEFT_MUST(WEFT_BOX(weft_int_type, 1), shape);
}

static void wrong_type(void)
{
    printf("%f\n", WEFT_UNBOX(WEFT_BOX(weft_int_type, 1), weft_double_type));
}

static void compare_structs(void)
{
    weft_eface pair = WEFT_BOX(pair_type, {.value = 1});
    WEFT_EQUAL(pair, pair);
}

static const struct scenario {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    {"churn", churn},
    {"use-after-free", use_after_free},
    {"skip-barrier", skip_barrier},
    {"forget-field", forget_field},
    {"exhaust", exhaust},
    {"recover", recover},
    {"plain-thread", on_plain_thread},
    {"missing-method", missing_method},
    {"wrong-type", wrong_type},
    {"compare-structs", compare_structs},
};

static void run(void *scenario)
{
    ((const struct scenario *)scenario)->run();
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0)
            return weft_run(run, (void *)&scenarios[i]);
    }
    return EXIT_FAILURE;
}
