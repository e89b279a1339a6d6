/* Channels and select. */
#ifndef WEFT_CHAN_H
#define WEFT_CHAN_H

#include <weft/base.h>

typedef struct weft_chan weft_chan;

/* Makes a channel that buffers up to `capacity` elements of `elem_size` bytes; either may be 0.
 * Buffered elements keep collected objects alive. Returns null if memory ran out. */
WEFT_API weft_chan *weft_chan_make(size_t elem_size, size_t capacity);

/* Frees `ch`, which may be null. No call on it may be waiting or begin later, but the other side of
 * the last exchange, or a close that the caller has seen, need not have returned yet. */
WEFT_API void weft_chan_free(weft_chan *ch);

/* Copies `*elem` into `ch`, parking the goroutine until there is room or a receiver. A null `ch`
 * blocks for ever. Sending on a closed channel is fatal. */
WEFT_API void weft_chan_send(weft_chan *ch, const void *elem);

/* Moves the next element of `ch` into `elem`, or drops it if `elem` is null, parking the goroutine
 * until there is one. A null `ch` blocks for ever.
 *
 * Returns false, with `elem` zeroed, once `ch` is closed and drained. */
WEFT_API bool weft_chan_recv(weft_chan *ch, void *elem);

/* Says that nothing more will be sent, and wakes every receiver. Does not park. Closing a null or
 * closed channel, or one that a sender waits on, is fatal. */
WEFT_API void weft_chan_close(weft_chan *ch);

/* How many elements are buffered, and how many can be. Both are 0 for a null channel. */
WEFT_API size_t weft_chan_len(const weft_chan *ch);
WEFT_API size_t weft_chan_cap(const weft_chan *ch);

/* One case of a select. A case whose channel is null is never ready. */
typedef struct weft_case {
    weft_chan *ch;
    void *elem;
    bool send;
    bool ok; /* set in the chosen case: false if it is a receive that found the channel closed */
} weft_case;

static inline weft_case weft_case_send(weft_chan *ch, const void *elem)
{
    weft_case result = {ch, (void *)(uintptr_t)elem, true, false};
    return result;
}

static inline weft_case weft_case_recv(weft_chan *ch, void *elem)
{
    weft_case result = {ch, elem, false, false};
    return result;
}

enum { WEFT_SELECT_NONE = -1, WEFT_SELECT_MAX_CASES = 65536 };

/* Carries out one of the cases, chosen uniformly among those that are ready, and returns its index.
 * Parks until one is. More than WEFT_SELECT_MAX_CASES is fatal. */
WEFT_API int weft_select(weft_case *cases, size_t count);

/* As weft_select, but returns WEFT_SELECT_NONE if no case is ready: at once, like Go's `default`,
 * or after `nanoseconds`. */
WEFT_API int weft_select_try(weft_case *cases, size_t count);
WEFT_API int weft_select_for(weft_case *cases, size_t count, int64_t nanoseconds);

/* Channels whose element type the compiler checks.
 *
 *     typedef WEFT_CHAN_OF(int) int_chan;
 *     int_chan numbers;
 *     if (!WEFT_MAKE(numbers, 16)) ...
 *     WEFT_SEND(numbers, 42);
 *     int n;
 *     WEFT_RANGE(numbers, &n) total += n;
 *     weft_chan_free(numbers.ch);
 *
 * WEFT_SEND converts its value as an assignment would. The others take a pointer to exactly the
 * element type. Each argument is evaluated once, in WEFT_RANGE once a round. */
#define WEFT_CHAN_OF(type)              \
    union {                             \
        weft_chan *ch;                  \
        __typeof__(type) *element_type; \
    }

/* Subtracting pointers to different types is an error in C and in C++. */
#define WEFT_ELEMENT(chan, pointer) ((void)sizeof((chan).element_type - (pointer)), (pointer))

#define WEFT_MAKE(chan, capacity) \
    (((chan).ch = weft_chan_make(sizeof *(chan).element_type, capacity)) != NULL)
#define WEFT_SEND(chan, ...)                                         \
    do {                                                             \
        __typeof__(*(chan).element_type) weft_element = __VA_ARGS__; \
        weft_chan_send((chan).ch, &weft_element);                    \
    } while (0)
#define WEFT_RECV(chan, pointer) weft_chan_recv((chan).ch, WEFT_ELEMENT(chan, pointer))
#define WEFT_RANGE(chan, pointer) while (WEFT_RECV(chan, pointer))
#define WEFT_CASE_SEND(chan, pointer) weft_case_send((chan).ch, WEFT_ELEMENT(chan, pointer))
#define WEFT_CASE_RECV(chan, pointer) weft_case_recv((chan).ch, WEFT_ELEMENT(chan, pointer))

#endif
