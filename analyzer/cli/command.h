/* What a command is. Each is one file that defines `const struct command NAME_command`, and one
 * line in commands.h. The frame parses its options, prints its help, and reports its error. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "analyzer/base/error.h"
#include "analyzer/cli/commands.h"
#include "analyzer/model/input.h"

enum { EXIT_LIMIT_EXCEEDED = 1, EXIT_UNUSABLE = 2 };

/* Options that the frame adds. */
enum command_flags {
    TAKES_JSON = 1,   /* --json */
    TAKES_WINDOW = 2, /* --from and --to */
    TAKES_OUTPUT = 4, /* -o, --output */
    NEEDS_OUTPUT = 8 | TAKES_OUTPUT,
    TAKES_PROGRAM = 16, /* what follows "--" is `program`, and not more operands */
};

enum { ANY_NUMBER = G_MAXINT };

struct invocation {
    char **operands; /* null-terminated */
    int operand_count;
    char **program; /* null-terminated, or null if there was no "--" */
    const char *output;
    bool json;
    struct input_options input; /* holds the window: pass it to input_open */
    int status;                 /* the exit status if `run` succeeds; 0 unless it sets it */
};

struct command {
    const char *name;
    const char *purpose;  /* one line for `weft --help` */
    const char *operands; /* for the usage line: "FILE" */
    const char *details;  /* paragraphs for its --help, already wrapped; may be null */
    const char *examples; /* lines, each indented by two spaces */
    int min_operands, max_operands;
    unsigned flags;

    /* Its own options, stored in its own statics; may be null. The frame never sets a locale, so
     * take every text as G_OPTION_ARG_FILENAME or _FILENAME_ARRAY, which pass bytes as they are. */
    const GOptionEntry *options;

    /* On false the frame prints `error` and exits with EXIT_UNUSABLE. It also checks that what was
     * written to standard output arrived. */
    bool (*run)(struct invocation *call, GError **error);
};

#define AS_DECLARATION(name) extern const struct command name##_command;
COMMANDS(AS_DECLARATION)
#undef AS_DECLARATION

/* The index of `typed` in the null-terminated `choices`. Otherwise -1, with an error that suggests
 * the nearest or lists them all. `what` is a noun, such as "kind". */
int command_choose(const char *what, const char *typed, const char *const *choices, GError **error);

/* Parses `argv`, whose first word is the command's name, and runs it. */
bool command_run(const struct command *command, char **argv, int *status, GError **error);
