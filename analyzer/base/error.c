#include "analyzer/base/error.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "analyzer/base/text.h"

bool fail(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error,
                      g_error_new_valist(g_quark_from_static_string("weft"), 0, format, args));
    va_end(args);
    return false;
}

static const char *remedy_for(int code)
{
    switch (code) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return "free some space or write to another disk";
    case EACCES:
    case EPERM:
    case EROFS:
        return "check its permissions or choose another path";
    case ENOMEM:
    case EMFILE:
        return "raise the limits that ulimit shows";
    case EISDIR:
        return "name a file";
    case ENOENT:
    case ENOTDIR:
        return "check the path";
    default:
        return "check the path and the device, then try again";
    }
}

bool fail_errno(GError **error, int code, const char *verb, const char *path)
{
    fail(error, "cannot %s %s: %s; %s", verb, path, g_strerror(code), remedy_for(code));
    if (error && code == EPIPE && g_str_equal(path, "standard output"))
        (*error)->code = ERROR_NO_READER;
    return false;
}

G_GNUC_PRINTF(2, 0) static void say(const char *prefix, const char *format, va_list args)
{
    g_autofree char *message = g_strdup_vprintf(format, args);
    g_autofree char *safe = text_safe(message);
    fprintf(stderr, "weft: %s%s\n", prefix, safe);
}

void warning(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say("warning: ", format, args);
    va_end(args);
}

void notice(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say("", format, args);
    va_end(args);
}

static struct {
    void (*run)(void *state);
    void *state;
} rescues[RESCUE_KINDS];

void on_giving_up(enum rescue_kind kind, void (*rescue)(void *state), void *state)
{
    rescues[kind].state = state;
    rescues[kind].run = rescue;
}

void give_up(const char *message)
{
    static atomic_flag begun = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&begun))
        pause();
    fprintf(stderr, "weft: %s\n", message);
    for (int kind = 0; kind < RESCUE_KINDS; kind++)
        if (rescues[kind].run)
            rescues[kind].run(rescues[kind].state);
    _exit(2);
}
