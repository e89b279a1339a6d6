/* One workload under three ways of putting tasks on threads, compared from their traces.
 *
 *     models                     records all three with `weft record`, and prints a table
 *     models 1:1 | N:1 | M:N     runs the workload once, for you to record
 *
 * The comparison uses the `weft` that was built beside it. */
#include "workload.h"

#include <jansson.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_THREADS = 4096 };

struct figures {
    json_t *summary;
    int threads;
};

/* The commands below find their paths in the environment, which spares quoting them. */
static int count_threads(void)
{
    FILE *events = popen("\"$WEFT\" dump \"$TRACE\"", "r");
    long seen[MAX_THREADS];
    int count = 0;
    for (char line[4096]; events && fgets(line, sizeof line, events);) {
        const char *thread = strstr(line, " M");
        if (!thread || !strstr(line, " GO_START ") || count == MAX_THREADS)
            continue;
        int known = 0;
        for (seen[count] = strtol(thread + 2, NULL, 10); seen[known] != seen[count];)
            known++;
        count += known == count;
    }
    return events && pclose(events) == 0 ? count : 0;
}

static bool measure(const struct model *model, struct figures *figures)
{
    setenv("MODEL", model->name, true);
    FILE *output = popen("\"$WEFT\" record -o \"$TRACE\" -- \"$SELF\" \"$MODEL\" >&2 && "
                         "\"$WEFT\" summary --json \"$TRACE\"",
                         "r");
    if (!output)
        return false;
    figures->summary = json_loadf(output, JSON_DECODE_INT_AS_REAL, NULL);
    return pclose(output) == 0 && figures->summary && (figures->threads = count_threads());
}

static void print_table(const struct figures *figures)
{
    static const struct row {
        const char *label, *path[3];
        double unit;
    } rows[] = {
        {"Ps", {"procs"}, 1},
        {"Elapsed, ms", {"duration_ns"}, 1e6},
        {"Holding a P, ms", {"goroutines", "running_ns"}, 1e6},
        {"Blocked in the kernel, ms", {"goroutines", "syscall_ns"}, 1e6},
        {"Waits for a P", {"sched", "latency_ns", "count"}, 1},
        {"  median, ns", {"sched", "latency_ns", "p50"}, 1},
        {"  p99, ns", {"sched", "latency_ns", "p99"}, 1},
        {"Preemptions", {"sched", "preemptions"}, 1},
        {"Steals", {"sched", "steals"}, 1},
    };
    printf("%-26s", "");
    for (int i = 0; i < MODELS; i++)
        printf("%10s", models[i].name);
    printf("\n%-26s", "Threads that ran tasks");
    for (int i = 0; i < MODELS; i++)
        printf("%10d", figures[i].threads);
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        printf("\n%-26s", row->label);
        for (int i = 0; i < MODELS; i++) {
            const json_t *value = figures[i].summary;
            for (int depth = 0; depth < 3 && row->path[depth]; depth++)
                value = json_object_get(value, row->path[depth]);
            printf("%10.0f", json_number_value(value) / row->unit);
        }
    }
    puts("\n");
    for (int i = 0; i < MODELS; i++)
        printf("%s  %s\n", models[i].name, models[i].description);
}

static bool set_paths(char *trace, size_t size)
{
    char self[PATH_MAX], weft[PATH_MAX + 16];
    const char *folder = getenv("TMPDIR");
    snprintf(trace, size, "%s/weft-models-XXXXXX", folder ? folder : "/tmp");
    if (!realpath("/proc/self/exe", self) || setenv("SELF", self, true) != 0)
        return false;
    snprintf(weft, sizeof weft, "%s/../bin/weft", dirname(self));
    int file = mkstemp(trace);
    return file >= 0 && close(file) == 0 && setenv("WEFT", weft, true) == 0 &&
           setenv("TRACE", trace, true) == 0;
}

static int compare(void)
{
    char trace[PATH_MAX];
    if (!set_paths(trace, sizeof trace)) {
        perror("models: make a temporary file");
        return EXIT_FAILURE;
    }
    struct figures figures[MODELS] = {0};
    int measured = 0;
    while (measured < MODELS && measure(&models[measured], &figures[measured]))
        measured++;
    unlink(trace);
    if (measured == MODELS)
        print_table(figures);
    else
        fprintf(stderr, "models: could not record and read %s\n", models[measured].name);
    for (int i = 0; i < MODELS; i++)
        json_decref(figures[i].summary);
    return measured == MODELS ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc == 1)
        return compare();
    for (int i = 0; i < MODELS; i++)
        if (argc == 2 && strcmp(argv[1], models[i].name) == 0)
            return run_workload(&models[i]);
    fputs("usage: models [1:1 | N:1 | M:N]\n", stderr);
    return 2;
}
