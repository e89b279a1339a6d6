/* The commands, in the order of `weft --help`. NAME is NAME_command, in cli/NAME.c. */
#pragma once

// clang-format off
#define COMMANDS(X) \
    X(record) \
    X(summary) \
    X(explain) \
    X(leaks) \
    X(diff) \
    X(check) \
    X(report) \
    X(goroutines) \
    X(pprof) \
    X(plot) \
    X(tune) \
    X(export) \
    X(dump) \
    X(recover) \
    /* end */
// clang-format on
