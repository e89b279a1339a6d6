/* Makes a trace from a script, so that tests need neither Go nor a running program. Shell tests get
 * the same from $BUILD/tests/programs/build_trace, which reads a script on standard input.
 *
 *   procs 2                          at time 0, thread i holds P i
 *   10   0 GO_CREATE 1 main.work main.main
 *   2000 1 GO_START 1 +
 *   3000 1 GO_BLOCK "chan receive" runtime.chanrecv1;main.work
 *
 * An event is a time in nanoseconds, a thread, and a name with the arguments of formats/events.h;
 * those left off are 0. Words are quoted as in the shell. A stack is its functions, leaf first,
 * between semicolons, or "-" for none. A sequence number may be "+", the next after the last one
 * in the script for that goroutine, P or the collector; GO_SYSCALL_BEGIN takes the thread's number
 * for its P's. A status may be a word: runnable, running, syscall, waiting, idle, abandoned.
 * "CPU_SAMPLE P G STACK" is a sample.
 *
 * Other lines:
 *   weft            first: make a weft trace, in its container, which may hold WEFT_EVENTS
 *   version 22      first: an older wire format
 *   lost 5          this generation of a weft trace lost so many events
 *   bridge          this generation of a weft trace is made up, to cover a loss
 *   generation      start the next, in which the script restates each goroutine and P
 *
 * The times of one thread must not fall. Events less than 3 ns apart may be moved by the reader. */
#pragma once

#include <glib.h>

/* Aborts on a mistake in the script. */
GBytes *trace_build(const char *script);

/* The path of a file that holds these bytes until the process ends. It has no name to clean up. */
const char *trace_file_of(GBytes *bytes);

/* Both in one. */
const char *trace_build_file(const char *script);
