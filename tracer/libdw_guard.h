/* Keeps libdw from crashing a program that is out of memory.
 *
 * When malloc fails, libdw exits, fails an assertion or follows the null pointer, depending on the
 * place, and its own hook for that covers only the first. So its calls to the allocator are sent
 * here. A helper process would need none of this, but a large server cannot afford to fork. */
#pragma once

#include <stdbool.h>

/* Calls `use`, and jumps out of it if an allocation of libdw's fails. Returns false if so; the
 * session that it was using is then fit only to be ended. Other callers of libdw see no change. */
bool libdw_guarded(void (*use)(void *state), void *state);
