/* The read-write mutex. Writers take turns by a plain mutex. The one whose turn it is shuts out new
 * readers and waits for the present ones; when it unlocks, it counts in all that queued meanwhile.
 * So neither side can starve the other. */
#include "runtime/debug/fatal.h"
#include "runtime/debug/sanitizer.h"
#include "runtime/sync/lot.h"

enum {
    WRITER = 1,
    QUEUED = 2, /* readers wait in the lot; changes only under their bucket's lock */
    READER = 4, /* times the number that hold it, or are about to find that they cannot */
};

static _Atomic uint32_t *state_of(weft_rwmutex *mutex)
{
    return (_Atomic uint32_t *)&mutex->state;
}

/* Readers wait at the mutex's address, and the writer at this one. For ThreadSanitizer, readers
 * release this one, so that they are ordered before writers and not before each other. */
static const void *writer_address(const weft_rwmutex *mutex)
{
    return (const char *)mutex + 1;
}

bool weft_rwmutex_try_read_lock(weft_rwmutex *mutex)
{
    uint32_t old = load_relaxed(state_of(mutex));
    do {
        if (unlikely(old & WRITER))
            return false;
    } while (!atomic_compare_exchange_weak(state_of(mutex), &old, old + READER));
    sanitizer_acquire(mutex);
    return true;
}

static NOINLINE void wake_writer(const void *address)
{
    struct m *m = runtime_enter();
    struct lot_bucket *bucket = lot_lock(address);
    struct lot_waiter *writer = lot_take(bucket, address);
    lot_unlock(bucket);
    if (writer)
        sched_ready(m, writer->g);
    runtime_leave(m);
}

static inline void count_reader_out(weft_rwmutex *mutex)
{
    uint32_t old = atomic_fetch_sub(state_of(mutex), READER);
    if (unlikely(old < READER))
        fatal("sync: RUnlock of unlocked RWMutex");
    if (unlikely((old & ~QUEUED) == READER + WRITER))
        wake_writer(writer_address(mutex));
}

static NOINLINE void read_lock_slowly(weft_rwmutex *mutex)
{
    count_reader_out(mutex);
    struct m *m = runtime_enter();
    struct lot_bucket *bucket = lot_lock(mutex);
    uint32_t old = load_relaxed(state_of(mutex));
    while (!atomic_compare_exchange_weak(state_of(mutex), &old,
                                         old & WRITER ? old | QUEUED : old + READER))
        ;
    if (old & WRITER)
        m = lot_park(m, bucket, &(struct lot_waiter){.address = mutex}, false, WAIT_READ_LOCK);
    else
        lot_unlock(bucket);
    sanitizer_acquire(mutex);
    runtime_leave(m);
}

/* Counting in first and looking afterwards moves the cache line once, and never has to try again.
 */
void weft_rwmutex_read_lock(weft_rwmutex *mutex)
{
    if (unlikely(atomic_fetch_add(state_of(mutex), READER) & WRITER))
        read_lock_slowly(mutex);
    else
        sanitizer_acquire(mutex);
}

void weft_rwmutex_read_unlock(weft_rwmutex *mutex)
{
    sanitizer_release(writer_address(mutex));
    count_reader_out(mutex);
}

/* A loop, because the last reader of an earlier writer's turn may only now come to wake it. */
static NOINLINE void await_readers(weft_rwmutex *mutex)
{
    struct m *m = runtime_enter();
    struct lot_waiter self = {.address = writer_address(mutex)};
    struct lot_bucket *bucket;
    while (bucket = lot_lock(self.address), atomic_load(state_of(mutex)) >= READER)
        m = lot_park(m, bucket, &self, false, WAIT_WRITE_LOCK);
    lot_unlock(bucket);
    runtime_leave(m);
}

void weft_rwmutex_lock(weft_rwmutex *mutex)
{
    weft_mutex_lock(&mutex->writers);
    if (atomic_fetch_add(state_of(mutex), WRITER) >= READER)
        await_readers(mutex);
    sanitizer_acquire(writer_address(mutex));
}

bool weft_rwmutex_try_lock(weft_rwmutex *mutex)
{
    if (!weft_mutex_try_lock(&mutex->writers))
        return false;
    uint32_t unheld = 0;
    if (!atomic_compare_exchange_strong(state_of(mutex), &unheld, WRITER)) {
        weft_mutex_unlock(&mutex->writers);
        return false;
    }
    sanitizer_acquire(writer_address(mutex));
    return true;
}

static NOINLINE void admit_readers(weft_rwmutex *mutex)
{
    struct g_list readers = {0};
    struct m *m = runtime_enter();
    struct lot_bucket *bucket = lot_lock(mutex);
    lot_take_all(bucket, mutex, &readers);
    uint32_t count = load_relaxed(&readers.count);
    atomic_fetch_add(state_of(mutex), count * READER - WRITER - (count ? QUEUED : 0));
    lot_unlock(bucket);
    sched_ready_list(m, &readers);
    runtime_leave(m);
}

void weft_rwmutex_unlock(weft_rwmutex *mutex)
{
    sanitizer_release(mutex);
    uint32_t old = WRITER;
    if (unlikely(!atomic_compare_exchange_strong(state_of(mutex), &old, 0))) {
        if (!(old & WRITER))
            fatal("sync: Unlock of unlocked RWMutex");
        admit_readers(mutex);
    }
    weft_mutex_unlock(&mutex->writers);
}
