/* A wake-up for one sleeping thread, which is not lost if it comes first. Zero is unposted. */
#pragma once

#include "runtime/base/compiler.h"
#include "runtime/os/os.h"

struct note {
    _Atomic uint32_t state;
};

enum { NOTE_CLEAR, NOTE_POSTED, NOTE_SLEEPING };

static inline void note_post(struct note *note)
{
    if (atomic_exchange(&note->state, NOTE_POSTED) == NOTE_SLEEPING)
        os_wake(&note->state, 1);
}

/* Sleeps until a post, which it consumes, or until `deadline`. May return early, so check for what
 * was awaited afterwards. */
static inline void note_wait(struct note *note, int64_t deadline)
{
    if (atomic_exchange(&note->state, NOTE_SLEEPING) != NOTE_POSTED)
        os_wait(&note->state, NOTE_SLEEPING, deadline);
    atomic_exchange(&note->state, NOTE_CLEAR);
}
