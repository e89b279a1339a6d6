/* How the analyzer fails. An error is one line, "CAUSE; REMEDY", with no capital and no full stop.
 * The CLI prints it after "weft: ", made safe for a terminal, and exits with status 2. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets `*error` and returns false, so that a caller can `return fail(error, ...)`. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The codes of the errors that a caller tells apart. */
enum {
    ERROR_NO_READER = -1,  /* worth no message: the reader of standard output has left */
    ERROR_NO_GNUPLOT = -2, /* it is missing or cannot draw this, so trying again would not help */
};

/* As `fail`, for a failed system call: "cannot VERB PATH: what `code` means; a remedy". */
bool fail_errno(GError **error, int code, const char *verb, const char *path);

/* Prints "weft: warning: ..." or "weft: ..." as one terminal-safe line on standard error. */
void warning(const char *format, ...) G_GNUC_PRINTF(1, 2);
void notice(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* For a failure that cannot be returned: prints the message, runs the rescues, and
 * exits with status 2. Neither it nor a rescue allocates. Any thread may call it. */
_Noreturn void give_up(const char *message);

/* Sets what must be put right on disk before giving up. A null `rescue` clears it. */
enum rescue_kind { RESCUE_OUTPUTS, RESCUE_CAPTURE, RESCUE_RING, RESCUE_KINDS };
void on_giving_up(enum rescue_kind kind, void (*rescue)(void *state), void *state);
