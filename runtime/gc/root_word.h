/* One pointer in malloc'ed memory that keeps a collected object alive. Unlike a handle, it needs no
 * memory of its own. Called outside the runtime. */
#pragma once

#include "runtime/gc/hooks.h"

static inline void root_word_set(void **word, void *value)
{
    struct m *m = runtime_enter();
    if (gc_is_marking())
        gc_copy_barrier(m, word, &value, sizeof value);
    *word = value;
    runtime_leave(m);
}

/* `*word` must be null. */
static inline void root_word_hold(struct root_range *root, void **word, void *value)
{
    *root = (struct root_range){.start = word, .bytes = sizeof *word};
    gc_add_root_range(root);
    root_word_set(word, value);
}

static inline void root_word_drop(struct root_range *root)
{
    root_word_set((void **)root->start, NULL); /* a stack that has been scanned may still use it */
    gc_remove_root_range(root);
}
