/* Starting the runtime. */
#include "runtime/base/print.h"
#include "runtime/base/settings.h"
#include "runtime/debug/report.h"
#include "runtime/sched/internal.h"

#include <pthread.h>

struct sched sched = {.watch_until = NEVER};

static weft_status init_status;
static _Atomic bool started;
static bool forked;

bool runtime_is_running(void)
{
    return load_acquire(&started) && !load_acquire(&sched.finished) && !forked;
}

bool sched_is_forked(void)
{
    return forked;
}

/* The child's one thread now looks foreign, so its first call is refused. */
static void after_fork_in_child(void)
{
    forked = true;
    this_m = NULL;
}

static int default_procs(void)
{
    int quota = os_cpu_quota("");
    return quota && quota < sched.cpus ? quota : sched.cpus;
}

static weft_status init(void)
{
    if (!settings_load())
        return WEFT_INVALID;
    if (!os_init()) {
        print_error("weft: the membarrier system call is missing or forbidden: use Linux 4.14 or "
                    "later, and allow it in any seccomp filter\n");
        return ENOSYS;
    }
    sched.cpus = os_cpu_count();
    sched.async_preempt = !settings_debug("asyncpreemptoff");
    sched.coarse_now = os_now();
    if (sanitizer_follows_stacks())
        sched.detours = DETOUR_SANITIZER;
    int procs = settings.procs ? settings.procs : default_procs();
    weft_status status = procs_resize(procs < MAX_PROCS ? procs : MAX_PROCS);
    if (status != WEFT_OK)
        return status;
    if (pthread_atfork(NULL, NULL, after_fork_in_child) != 0)
        return WEFT_NO_MEMORY;
    profile_init();
    return gc_init();
}

static void init_once(void)
{
    init_status = init();
}

weft_status sched_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, init_once);
    return init_status;
}

static void run_program(void *arg)
{
    trace_main_begin();
    sched.main_fn(arg);
    locals_destroy(current_g());
    trace_main_end();
    sanitizer_release(&sched.main_fn);
    finish_world(runtime_enter());
}

static weft_status queue_first_goroutine(void *arg)
{
    struct g *g;
    weft_status status = g_take_shared(&g);
    if (status != WEFT_OK)
        return status;
    g->fn = run_program;
    g->arg = arg;
    g->parent_id = g->created_at = 0;
    sanitizer_release(g);
    lock_acquire(&sched.lock);
    g_reset(g, sched.main_id = g_new_ids(1), G_UNBOUND);
    store_release(&g->status, G_RUNNABLE);
    g_ring_push(&sched.global, g);
    lock_release(&sched.lock);
    return WEFT_OK;
}

weft_status weft_run(void (*main_fn)(void *), void *arg)
{
    if (forked)
        foreign_attach(); /* refuses */
    weft_status status = sched_init();
    if (status != WEFT_OK)
        return status;
    if (atomic_exchange(&started, true))
        return WEFT_WRONG_STATE;
    sched.main_fn = main_fn;
    preempt_init();
    report_init();
    if ((status = trace_init()) != WEFT_OK || (status = queue_first_goroutine(arg)) != WEFT_OK)
        return status;
    if (!sysmon_start() || threads_start() != WEFT_OK)
        return WEFT_NO_THREADS;
    sanitizer_ignore_begin();
    threads_serve();
    finish_stragglers();
    sanitizer_ignore_end();
    sanitizer_acquire(&sched.main_fn);
    return WEFT_OK;
}
