/* Text on standard error, without stdio's locks or malloc: safe in a signal handler, in a pause,
 * and while a preempted thread holds any lock of libc's. */
#pragma once

#include <stddef.h>

/* Formats at most 1 KiB and writes it with one system call. */
__attribute__((format(printf, 1, 2))) void print_error(const char *format, ...);

void print_bytes(const char *text, size_t length);
