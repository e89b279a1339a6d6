/* workloads [-scale N] [-trace FILE] NAME
 *
 * Prints one line of JSON, as the Go program of the same name does. */
#include "tests/bench/workloads/workloads.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct job {
    const char *name, *trace;
    struct result (*run)(double scale);
    double scale;
};

static void run_job(void *arg)
{
    const struct job *job = arg;
    if (job->trace)
        must(weft_trace_start(job->trace));
    int64_t start = weft_now();
    struct result result = job->run(job->scale);
    double elapsed = (double)(weft_now() - start);
    printf("{\"name\":\"%s\",\"ops\":%" PRIu64 ",\"check\":%" PRIu64 ",\"ns_per_op\":%.3f",
           job->name, result.ops, result.check, elapsed / (double)result.ops);
    for (int i = 0; i < MAX_FIGURES && result.figures[i].name; i++)
        printf(",\"%s\":%.3f", result.figures[i].name, result.figures[i].value);
    puts("}");
    if (job->trace)
        must(weft_trace_stop());
}

int main(int argc, char **argv)
{
    struct job job = {.scale = 1};
    static const struct option options[] = {
        {"scale", required_argument, NULL, 's'}, {"trace", required_argument, NULL, 't'}, {0}};
    for (int option; (option = getopt_long_only(argc, argv, "", options, NULL)) != -1;) {
        if (option == 's')
            job.scale = strtod(optarg, NULL);
        else if (option == 't')
            job.trace = optarg;
        else
            return 2;
    }

    job.name = optind < argc ? argv[optind] : "";
#define MATCH(text, function)        \
    if (strcmp(job.name, text) == 0) \
        job.run = function;
    WORKLOADS(MATCH)
#undef MATCH
    if (!job.run) {
        fprintf(stderr, "unknown workload \"%s\"\n", job.name);
        return 2;
    }
    must(weft_run(run_job, &job));
    return EXIT_SUCCESS;
}
