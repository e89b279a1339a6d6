/* What a thread owns must hold across a preemption. Each check sets something up, is preempted, and
 * looks again, while a copy of itself does the same with other values. */
#include "tests/support/pressure.h"

#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <string.h>

static _Atomic unsigned next_mark = 1;

/* No call, so with one P only a preemption can end it. */
#define AWAIT_PREEMPTION() for (unsigned beat = pressure.beats; pressure.beats == beat;)

static void errno_and_thread_locals(void)
{
    static _Thread_local volatile unsigned own;
    unsigned mark = own = next_mark++;
    pthread_t thread = pthread_self();
    errno = (int)mark;
    AWAIT_PREEMPTION();
    EXPECT(errno == (int)mark && own == mark && pthread_equal(thread, pthread_self()));
}

static void errno_across_parking(void)
{
    int mark = (int)next_mark++;
    errno = mark;
    weft_yield();
    EXPECT(errno == mark);
    weft_sleep(1000);
    EXPECT(errno == mark);
    EXPECT(strtol("99999999999999999999", NULL, 10) && errno == ERANGE);
}

static void allocations(void)
{
    enum { BLOCKS = 32 };
    unsigned char *blocks[BLOCKS] = {0}, mark = (unsigned char)next_mark++;
    size_t sizes[BLOCKS] = {0};
    for (unsigned beat = pressure.beats, i = 0; pressure.beats == beat; i++) {
        unsigned at = i % BLOCKS;
        EXPECT(!blocks[at] || (blocks[at][0] == mark && blocks[at][sizes[at] - 1] == mark));
        free(blocks[at]);
        sizes[at] = i * 2654435761U % 5000 + 1;
        blocks[at] = malloc(sizes[at]);
        EXPECT(blocks[at]);
        memset(blocks[at], mark, sizes[at]);
    }
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
}

static FILE *shared_log;

static void stdio(void)
{
    unsigned mark = next_mark++;
    flockfile(shared_log);
    fprintf(shared_log, "%u ", mark);
    AWAIT_PREEMPTION();
    fprintf(shared_log, "%u\n", mark);
    funlockfile(shared_log);
    for (int i = 0; i < 200; i++)
        fprintf(shared_log, "%u %.1f\n", mark, (double)mark);
}

static void check_log(void)
{
    rewind(shared_log);
    int lines = 0;
    for (char line[64], *rest; fgets(line, sizeof line, shared_log); lines++) {
        double first = strtod(line, &rest);
        EXPECT(first == strtod(rest, &rest) && *rest == '\n');
    }
    EXPECT(lines && lines % 201 == 0);
}

static void loading(void)
{
    void *library = dlopen("libsqlite3.so.0", RTLD_NOW);
    EXPECT(library);
    int (*is_complete)(const char *) = (int (*)(const char *))dlsym(library, "sqlite3_complete");
    EXPECT(is_complete && is_complete("select 1;") && dlclose(library) == 0);
}

static void hold_across_preemption(pthread_mutex_t *mutex, int depth, volatile unsigned *owner)
{
    for (int i = 0; i < depth; i++)
        EXPECT(pthread_mutex_lock(mutex) == 0);
    unsigned mark = *owner = next_mark++;
    AWAIT_PREEMPTION();
    EXPECT(*owner == mark);
    for (int i = 0; i < depth; i++)
        EXPECT(pthread_mutex_unlock(mutex) == 0);
}

static void mutexes(void)
{
    static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    static unsigned owners[2];
    hold_across_preemption(&recursive, 2, &owners[0]);
    hold_across_preemption(&checked, 1, &owners[1]);
}

static void floating_point(void)
{
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    unsigned mark = next_mark++;
    fesetround(modes[mark % 3]);
    volatile double one = 1, three = 3, third = one / three;
    long double extended = mark;
    uint64_t steps = 0;
    AWAIT_PREEMPTION()
    extended += 0x1p-30L, steps++;
    EXPECT(fegetround() == modes[mark % 3] && one / three == third);
    EXPECT(extended == mark + steps * 0x1p-30L);
    fesetround(FE_TONEAREST);
}

/* Optimised, it keeps its sums in the widest registers that the target has. */
#define DEFINE_VECTOR_CHECK(name, features, lanes)                                    \
    __attribute__((target(features))) static void name(void)                          \
    {                                                                                 \
        typedef double vector __attribute__((vector_size((lanes) * sizeof(double)))); \
        vector step = {0}, sum = {0};                                                 \
        double mark = next_mark++ % 1000, steps = 0;                                  \
        for (int i = 0; i < (lanes); i++)                                             \
            step[i] = mark + i;                                                       \
        AWAIT_PREEMPTION()                                                            \
        sum += step, steps++;                                                         \
        for (int i = 0; i < (lanes); i++)                                             \
            EXPECT(sum[i] == steps * (mark + i));                                     \
    }
DEFINE_VECTOR_CHECK(sse_vectors, "sse2", 2)
DEFINE_VECTOR_CHECK(avx_vectors, "avx2", 4)
DEFINE_VECTOR_CHECK(avx512_vectors, "avx512f", 8)

static void vectors(void)
{
    sse_vectors();
    if (__builtin_cpu_supports("avx2"))
        avx_vectors();
    if (__builtin_cpu_supports("avx512f"))
        avx512_vectors();
}

static void run(void *unused)
{
    (void)unused;
    static check_fn *const checks[] = {errno_and_thread_locals,
                                       errno_across_parking,
                                       allocations,
                                       stdio,
                                       loading,
                                       mutexes,
                                       floating_point,
                                       vectors};
    for (int procs = 1; procs <= 3; procs += 2) {
        weft_maxprocs(procs);
        pressure_begin(0);
        RUN_CHECKS(checks, 2, 3);
        pressure_end();
    }
}

int main(void)
{
    shared_log = tmpfile();
    EXPECT(shared_log && weft_run(run, NULL) == WEFT_OK);
    check_log();
    return fclose(shared_log);
}
