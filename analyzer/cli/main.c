/* The weft command. It never calls setlocale, so no locale changes a number. */
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/cli/command.h"

#define AS_ADDRESS(name) &name##_command,
#define AS_NAME(name) #name,
static const struct command *const commands[] = {COMMANDS(AS_ADDRESS) NULL};
static const char *const command_names[] = {COMMANDS(AS_NAME) NULL};

static void print_usage(FILE *out)
{
    fputs("Usage: weft COMMAND [OPTIONS] FILE\n\n"
          "Find out why goroutines pile up and why latency spikes, in Go and weft programs.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %-11s %s\n", commands[i]->name, commands[i]->purpose);
    fputs("\nFILE is a weft trace, a Go trace (plain, zstd or gzip) or, for some commands, a\n"
          "gctrace log; - is standard input. 'weft COMMAND --help' says more, and\n"
          "'weft --version' prints the version.\n\n"
          "Examples:\n"
          "  weft record -o app.trace -- ./app\n"
          "  weft summary app.trace\n",
          out);
}

static bool dispatch(char **argv, int *status, GError **error)
{
    if (g_strv_contains((const char *[]){"--version", "-V", "version", NULL}, argv[0])) {
        puts("weft " WEFT_VERSION);
        return true;
    }
    bool wants_help = g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[0]);
    if (wants_help && !argv[1]) {
        print_usage(stdout);
        return true;
    }
    if (!wants_help && argv[0][0] == '-')
        return fail(error, "unknown option %s; a command comes first, see 'weft --help'", argv[0]);
    int index = command_choose("command", argv[wants_help], command_names, error);
    return index >= 0 &&
           command_run(commands[index], wants_help ? (char *[]){argv[1], "--help", NULL} : argv,
                       status, error);
}

/* Unlike SIG_IGN, a handler is not passed on to the programs that we start. */
static void let_write_fail(int signal_number)
{
    (void)signal_number;
}

static bool flush_results(GError **error)
{
    if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
        return true;
    return fail_errno(error, errno, "write", "standard output");
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_UNUSABLE;
    }
    /* Each further arena reserves 64 MiB of address space, which counts under `ulimit -v`. */
    mallopt(M_ARENA_MAX, 1);
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = let_write_fail}, NULL);

    int status = 0;
    g_autoptr(GError) error = NULL;
    if (dispatch(argv + 1, &status, &error) && flush_results(&error))
        return status;
    if (error->code == ERROR_NO_READER)
        return status;
    notice("%s", error->message);
    return EXIT_UNUSABLE;
}
