/* A pool of workers that stops cleanly: when the work is done, when a job fails, when time is up,
 * or on Ctrl-C.
 *
 *     pool [--workers N] [--jobs N] [--timeout-ms N] [--fail-at JOB]
 *
 * A feeder, the workers and a collector share one errgroup. Whatever ends its context, each of them
 * sees that in the select or the wait that it is parked in, and returns. A job counts the primes in
 * one block of numbers. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

enum { BLOCK = 10000, MOST = 1000000000 };
static const int64_t fetch_time = 2 * WEFT_MILLISECOND;

static struct {
    long workers, jobs, timeout_ms, fail_at;
} options = {.workers = 8, .jobs = 200, .timeout_ms = 60000, .fail_at = -1};

/* Its detail is the job's number. */
static const weft_error_kind job_failed = {.detail_size = sizeof(long)};

struct pool {
    WEFT_CHAN_OF(long) jobs, results;
    long finished, primes;
};

/* Carries out one send or receive, unless the context ends first or the channel is closed. */
static bool exchange(weft_context *context, weft_case wanted)
{
    weft_case cases[] = {wanted, weft_case_recv(weft_context_done(context), NULL)};
    return weft_select(cases, 2) == 0 && cases[0].ok;
}

static long count_primes(long from, long end)
{
    long count = 0;
    for (long n = from < 2 ? 2 : from; n < end; n++) {
        long divisor = 2;
        while (divisor * divisor <= n && n % divisor)
            divisor++;
        count += divisor * divisor > n;
    }
    return count;
}

static weft_error *do_job(weft_context *context, long job, long *primes)
{
    /* Stands for fetching the job's input. */
    weft_status status = job == options.fail_at ? EIO : weft_context_sleep(context, fetch_time);
    if (status != WEFT_OK)
        return weft_error_make(status, "fetch");
    *primes = count_primes(job * BLOCK, (job + 1) * BLOCK);
    return NULL;
}

static weft_error *feed(weft_context *context, void *arg)
{
    struct pool *pool = arg;
    for (long job = 0; job < options.jobs && exchange(context, WEFT_CASE_SEND(pool->jobs, &job));)
        job++;
    weft_chan_close(pool->jobs.ch);
    return NULL;
}

static weft_error *work(weft_context *context, void *arg)
{
    struct pool *pool = arg;
    for (long job, primes; exchange(context, WEFT_CASE_RECV(pool->jobs, &job));) {
        weft_error *error = do_job(context, job, &primes);
        if (error)
            return weft_error_of(&job_failed, &job, error, "job %ld", job);
        exchange(context, WEFT_CASE_SEND(pool->results, &primes));
    }
    return NULL;
}

static weft_error *collect(weft_context *context, void *arg)
{
    struct pool *pool = arg;
    for (long primes; pool->finished < options.jobs; pool->finished++) {
        if (!exchange(context, WEFT_CASE_RECV(pool->results, &primes)))
            return weft_error_retain(weft_context_cause(context));
        pool->primes += primes;
    }
    return NULL;
}

static weft_error *run_pool(weft_context *context, struct pool *pool)
{
    weft_errgroup *group = NULL;
    if (!WEFT_MAKE(pool->jobs, 0) || !WEFT_MAKE(pool->results, 0) ||
        !(group = weft_errgroup_make(context, 0)))
        return weft_error_from(WEFT_NO_MEMORY);
    /* A goroutine that cannot be started fails the group, so there is no status to test. */
    weft_errgroup_go(group, feed, pool);
    weft_errgroup_go(group, collect, pool);
    for (long i = 0; i < options.workers; i++)
        weft_errgroup_go(group, work, pool);
    weft_error_free(weft_errgroup_wait(group));

    /* The context's cause is whatever came first, and not a worker's echo of it. */
    const weft_error *cause = weft_context_cause(weft_errgroup_context(group));
    weft_error *error = pool->finished < options.jobs ? weft_error_retain(cause) : NULL;
    weft_errgroup_free(group);
    return error;
}

static void run(void *exit_status)
{
    struct pool pool = {0};
    weft_context *signals = weft_context_with_signals(NULL);
    weft_context *timed = weft_context_with_timeout(signals, options.timeout_ms * WEFT_MILLISECOND);
    weft_error *error = signals && timed ? run_pool(timed, &pool) : weft_error_from(WEFT_NO_MEMORY);

    printf("%ld of %ld jobs finished, %ld primes found\n", pool.finished, options.jobs,
           pool.primes);
    const long *job = weft_error_as(error, &job_failed);
    if (error)
        fprintf(stderr, "pool: %s\n", weft_error_text(error));
    if (job)
        fprintf(stderr, "pool: the block that failed begins at %ld\n", *job * BLOCK);
    if (weft_error_is(error, WEFT_TIMED_OUT))
        fputs("pool: allow more time with --timeout-ms\n", stderr);
    *(int *)exit_status = error ? EXIT_FAILURE : EXIT_SUCCESS;

    weft_error_free(error);
    weft_chan_free(pool.jobs.ch);
    weft_chan_free(pool.results.ch);
    weft_context_free(timed);
    weft_context_free(signals);
}

static bool parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"workers", required_argument, NULL, 0},
        {"jobs", required_argument, NULL, 0},
        {"timeout-ms", required_argument, NULL, 0},
        {"fail-at", required_argument, NULL, 0},
        {0},
    };
    long *values[] = {&options.workers, &options.jobs, &options.timeout_ms, &options.fail_at};
    int option, index = 0;
    while ((option = getopt_long(argc, argv, "", known, &index)) == 0) {
        char *end;
        *values[index] = strtol(optarg, &end, 10);
        if (*end || end == optarg || *values[index] < 0 || *values[index] > MOST)
            return false;
    }
    return option == -1 && optind == argc && options.workers > 0;
}

int main(int argc, char **argv)
{
    if (!parse_options(argc, argv)) {
        fputs("usage: pool [--workers N] [--jobs N] [--timeout-ms N] [--fail-at JOB]\n", stderr);
        return 2;
    }
    int exit_status = EXIT_FAILURE;
    weft_status status = weft_run(run, &exit_status);
    if (status != WEFT_OK)
        fprintf(stderr, "pool: %s\n", weft_status_text(status));
    return exit_status;
}
