#include "runtime/debug/fatal.h"

#include "runtime/base/print.h"
#include "runtime/debug/report.h"
#include "runtime/trace/hooks.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void fatal(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    print_error("fatal error: %s\n", message);
    trace_fatal();
    _exit(2);
}

void report_deadlock(void)
{
    fatal("all goroutines are asleep - deadlock!");
}

void report_init(void)
{
}
