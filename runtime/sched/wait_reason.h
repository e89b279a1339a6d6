/* Why a goroutine is parked. The texts are Go's, so that its tools sort the waits as they do its
 * own. */
#pragma once

/*    name            in a goroutine dump          in a trace */
#define WAIT_REASONS(X)                                            \
    X(CHAN_RECV, "chan receive", "chan receive")                   \
    X(CHAN_SEND, "chan send", "chan send")                         \
    X(NULL_RECV, "chan receive (nil chan)", "forever")             \
    X(NULL_SEND, "chan send (nil chan)", "forever")                \
    X(SELECT, "select", "select")                                  \
    X(EMPTY_SELECT, "select (no cases)", "forever")                \
    X(SLEEP, "sleep", "sleep")                                     \
    X(MUTEX, "sync.Mutex.Lock", "sync")                            \
    X(READ_LOCK, "sync.RWMutex.RLock", "sync")                     \
    X(WRITE_LOCK, "sync.RWMutex.Lock", "sync")                     \
    X(WAIT_GROUP, "sync.WaitGroup.Wait", "sync")                   \
    X(SEMAPHORE, "semacquire", "sync")                             \
    X(COND, "sync.Cond.Wait", "sync.(*Cond).Wait")                 \
    X(NETWORK, "IO wait", "network")                               \
    X(GC_ASSIST, "GC assist wait", "GC mark assist wait for work") \
    X(GC_WORKER, "GC worker (idle)", "system goroutine wait")      \
    X(GC_SWEEPER, "GC sweep wait", "GC background sweeper wait")   \
    X(GC_CYCLE, "wait for GC cycle", "wait until GC ends")         \
    X(SYSTEM, "idle", "system goroutine wait")

#define AS_ENUM(name, ...) WAIT_##name,
enum wait_reason { WAIT_REASONS(AS_ENUM) WAIT_REASON_COUNT };
#undef AS_ENUM
