/* Puts a function of ours in the place of one that a shared library imports, for its calls alone.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `inside` is any address in the library. Does nothing if that is our own module. Returns false,
 * with errno set, if the library's table could not be made writable. One thread at a time. */
bool import_replace(uintptr_t inside, const char *name, void (*replacement)(void));
