/* Text on standard error, without stdio's locks or malloc: safe in a signal handler, in a pause,
 * and while a preempted thread holds any lock of libc's. */
#pragma once

/* Formats at most 1 KiB and writes it with one system call. */
__attribute__((format(printf, 1, 2))) void print_error(const char *format, ...);
