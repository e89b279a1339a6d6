/* Making the use of a freed object show: under GODEBUG=clobberfree=1, and to the sanitizers. */
#pragma once

#include "runtime/gc/span.h"

void poison_init(void);

/* Called by the sweeper, before it forgets which of the span's objects have just died. */
void poison_dead(const struct span *span);

/* Called before free slots are zeroed for use. */
void poison_lift(void *memory, size_t bytes);

/* ThreadSanitizer would take the users of a slot's old and new objects to be racing. It can forget
 * only whole pages, so under it a span's slots are not reused until all are free. */
void poison_forget_pages(void *memory, size_t bytes);
bool poison_allows_slot_reuse(void);

/* Reads a word of a stack, where a sanitizer may have put a red zone. */
__attribute__((no_sanitize("address"))) static inline uintptr_t poison_peek(const uintptr_t *word)
{
    return __atomic_load_n(word, __ATOMIC_RELAXED);
}
