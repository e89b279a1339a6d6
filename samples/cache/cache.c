/* A small caching service whose tail latency suffers from the collector.
 *
 * It holds 150,000 sessions and makes its own load for three seconds: requests arrive in bursts,
 * each gets a goroutine, and each renders a page that is garbage a moment later. Now and then an
 * audit hogs a P. Record it, and see where the slow requests went:
 *
 *     weft record -o cache.trace -- build/samples/cache
 *     weft explain cache.trace
 *     weft tune cache.trace */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

enum {
    SESSIONS = 150000,
    SHARDS = 64,
    HISTORY = 6,
    BURSTS = 1500,
    BURST_SIZE = 10,
    REQUESTS = BURSTS * BURST_SIZE,
    WARM_UP = REQUESTS / 3, /* while the heap grows to its size, page faults set the latency */
    LOOKUPS = 18,
    FRAGMENT_BYTES = 4000,
};
static const int64_t burst_period = 2 * WEFT_MILLISECOND, audit_period = WEFT_SECOND;

struct visit {
    WEFT_REF(struct visit) earlier;
    uint64_t page;
};

struct session {
    WEFT_REF(struct visit) visits;
    WEFT_REF(char) profile;
};

struct fragment {
    WEFT_REF(struct fragment) next;
    WEFT_REF(char) text;
};

typedef WEFT_REF(struct session) session_ref;
struct cache {
    weft_mutex shards[SHARDS];
    session_ref sessions[SESSIONS];
};

static WEFT_TYPE(visit_type, struct visit, earlier);
static WEFT_TYPE(session_type, struct session, visits, profile);
static WEFT_TYPE(fragment_type, struct fragment, next, text);
static WEFT_TYPE(cache_type, struct cache, sessions);

static WEFT_ROOT(struct cache) cache;
static weft_waitgroup in_flight;
static _Atomic uint64_t checksum;

static struct request {
    int64_t arrived, latency;
} requests[REQUESTS];

static uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 31) * 0x9e3779b97f4a7c15;
    return x ^ x >> 29;
}

static void add_visit(struct session *session, uint64_t page)
{
    struct visit *visit = WEFT_NEW(visit_type);
    visit->page = mix(page);
    WEFT_STORE(visit->earlier, session->visits.ptr);
    WEFT_STORE(session->visits, visit);
}

static struct session *load_session(uint64_t key, int visits)
{
    struct session *session = WEFT_NEW(session_type);
    WEFT_STORE(session->profile, weft_new_bytes(96));
    for (int i = 0; i < visits; i++)
        add_visit(session, key + i);
    return session;
}

/* One look-up in sixteen finds its session stale, and loads it again. */
static struct session *find_session(uint64_t key)
{
    size_t slot = key % SESSIONS;
    struct session *fresh = key >> 60 ? NULL : load_session(key, HISTORY);
    weft_mutex *shard = &cache.ptr->shards[slot % SHARDS];
    weft_mutex_lock(shard);
    if (fresh)
        WEFT_STORE(cache.ptr->sessions[slot], fresh);
    struct session *session = cache.ptr->sessions[slot].ptr;
    weft_mutex_unlock(shard);
    return session;
}

static struct fragment *render_fragment(const struct session *session, struct fragment *rest)
{
    struct fragment *fragment = WEFT_NEW(fragment_type);
    char *text = weft_new_bytes(FRAGMENT_BYTES);
    size_t length = 0;
    for (const struct visit *visit = session->visits.ptr; visit; visit = visit->earlier.ptr)
        text[length++] = (char)('a' + visit->page % 26);
    WEFT_STORE(fragment->text, text);
    WEFT_STORE(fragment->next, rest);
    return fragment;
}

static void handle_request(void *arg)
{
    struct request *request = arg;
    struct fragment *page = NULL;
    for (uint64_t i = 0; i < LOOKUPS; i++)
        page = render_fragment(find_session(mix((request - requests) * LOOKUPS + i + 1)), page);
    for (; page; page = page->next.ptr)
        checksum += strlen(page->text.ptr);
    request->latency = weft_now() - request->arrived;
    weft_waitgroup_done(&in_flight);
}

/* A long loop with no call in it: only a signal can get the P back. */
static void audit(void *unused)
{
    (void)unused;
    for (;;) {
        weft_sleep(audit_period);
        uint64_t digest = 1;
        for (uint64_t i = 0; i < 12000000; i++)
            digest = mix(digest + i);
        checksum += digest & 1;
    }
}

static void start(void (*fn)(void *), void *arg)
{
    weft_status status = weft_go(fn, arg);
    if (status != WEFT_OK) {
        fprintf(stderr, "cache: %s\n", weft_status_text(status));
        exit(EXIT_FAILURE);
    }
}

/* Latency counts from when a request was due, so a stall cannot hide by holding up the load. */
static void serve(void *unused)
{
    (void)unused;
    WEFT_SET_ROOT(cache, WEFT_NEW(cache_type));
    for (size_t i = 0; i < SESSIONS; i++)
        WEFT_STORE(cache.ptr->sessions[i], load_session(i, 0));
    /* Visits come in no order, so each history is scattered over the heap and is slow to mark. */
    for (uint64_t i = 0; i < SESSIONS * HISTORY; i++)
        add_visit(cache.ptr->sessions[mix(i) % SESSIONS].ptr, i);
    start(audit, NULL);

    weft_waitgroup_add(&in_flight, REQUESTS);
    int64_t began = weft_now();
    for (int i = 0; i < REQUESTS; i++) {
        requests[i].arrived = began + i / BURST_SIZE * burst_period;
        weft_sleep(requests[i].arrived - weft_now());
        start(handle_request, &requests[i]);
    }
    weft_waitgroup_wait(&in_flight);
}

static int by_latency(const void *a, const void *b)
{
    int64_t x = ((const struct request *)a)->latency, y = ((const struct request *)b)->latency;
    return (x > y) - (x < y);
}

static double percentile_ms(int percent)
{
    int rank = WARM_UP + (REQUESTS - WARM_UP - 1) * percent / 100;
    return (double)requests[rank].latency / WEFT_MILLISECOND;
}

int main(void)
{
    weft_status status = weft_run(serve, NULL);
    if (status != WEFT_OK) {
        if (status != WEFT_INVALID) /* weft_run has named the malformed setting */
            fprintf(stderr, "cache: %s\n", weft_status_text(status));
        return 2;
    }
    qsort(requests + WARM_UP, REQUESTS - WARM_UP, sizeof requests[0], by_latency);
    printf("%d requests after warming up: p50 %.3f ms, p99 %.3f ms, max %.3f ms\n",
           REQUESTS - WARM_UP, percentile_ms(50), percentile_ms(99), percentile_ms(100));
    return EXIT_SUCCESS;
}
