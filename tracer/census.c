/* No merging of threads is needed: a thread's holdings follow from its own events, and a
 * goroutine's last event is the one with the highest sequence number. */
#include "tracer/census.h"

#include "formats/decode.h"
#include "tracer/ring.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

static int compare_ids(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void *find_or_add(struct census *census, void **tree, uint64_t id, size_t size)
{
    void **known = tfind(&id, tree, compare_ids);
    if (known)
        return *known;
    uint64_t *item = calloc(1, size);
    if (item)
        *item = id;
    if (item && tsearch(item, tree, compare_ids))
        return item;
    free(item);
    census->error = ENOMEM;
    return NULL;
}

struct scan {
    struct census *census;
    uint64_t generation;
    struct census_thread *thread;
    struct census_g nobody; /* takes the changes once memory has run out */
};

static struct census_g *g_of(struct scan *scan, uint64_t id)
{
    struct census_g *g = find_or_add(scan->census, &scan->census->gs, id, sizeof *g);
    return g ? g : &scan->nobody;
}

/* Steps count two for each sequence number, so that the end of a run comes after its start. */
static void set_status(struct scan *scan, uint64_t id, uint64_t step, uint8_t status)
{
    struct census_g *g = g_of(scan, id);
    if (g->generation != scan->generation || step >= g->step) {
        g->generation = scan->generation;
        g->step = step;
        g->closing = status;
    }
}

static void begin_run(struct scan *scan, uint64_t g, uint64_t sequence, uint8_t status)
{
    scan->thread->closing.g = g;
    scan->thread->closing.g_status = status;
    scan->thread->g_sequence = sequence;
    set_status(scan, g, 2 * sequence, status);
}

static void end_run(struct scan *scan, uint8_t status)
{
    scan->thread->closing.g_status = 0;
    set_status(scan, scan->thread->closing.g, 2 * scan->thread->g_sequence + 1, status);
}

static void state_g(struct scan *scan, uint64_t g, uint8_t status)
{
    g_of(scan, g)->opening = status;
    if (status == WIRE_G_RUNNING || status == WIRE_G_SYSCALL) {
        scan->thread->opening.g = g;
        scan->thread->opening.g_status = status;
        begin_run(scan, g, 0, status);
    } else {
        set_status(scan, g, 0, status);
    }
}

static void apply(struct scan *scan, uint8_t code, const uint64_t *args)
{
    struct holdings *opening = &scan->thread->opening, *now = &scan->thread->closing;
    switch (code) {
    case EV_PROC_STATUS:
        if (args[1] != WIRE_P_IDLE) {
            opening->p = now->p = args[0];
            opening->p_status = now->p_status = args[1];
        }
        break;
    case EV_PROC_START:
        now->p = args[0];
        now->p_status = WIRE_P_RUNNING;
        break;
    case EV_PROC_STOP:
    case EV_PROC_STEAL: /* always written as the victim's own */
        now->p_status = 0;
        break;
    case EV_GO_STATUS:
    case EV_GO_STATUS_STACK:
        state_g(scan, args[0], args[2]);
        break;
    case EV_GO_CREATE:
        set_status(scan, args[0], 0, WIRE_G_RUNNABLE);
        break;
    case EV_GO_CREATE_SYSCALL:
        begin_run(scan, args[0], 0, WIRE_G_SYSCALL);
        break;
    case EV_GO_START:
        begin_run(scan, args[0], args[1], WIRE_G_RUNNING);
        break;
    case EV_GO_UNBLOCK:
        set_status(scan, args[0], 2 * args[1], WIRE_G_RUNNABLE);
        break;
    case EV_GO_DESTROY:
    case EV_GO_DESTROY_SYSCALL:
        end_run(scan, 0);
        break;
    case EV_GO_STOP:
    case EV_GO_SYSCALL_END_BLOCKED:
        end_run(scan, WIRE_G_RUNNABLE);
        break;
    case EV_GO_BLOCK:
        end_run(scan, WIRE_G_WAITING);
        break;
    case EV_GO_SYSCALL_BEGIN:
        now->g_status = WIRE_G_SYSCALL;
        now->p_status = WIRE_P_SYSCALL;
        break;
    case EV_GO_SYSCALL_END:
        now->g_status = WIRE_G_RUNNING;
        now->p_status = WIRE_P_RUNNING;
        break;
    case EV_SWEEP_ACTIVE:
        opening->sweeping = now->sweeping = true;
        break;
    case EV_SWEEP_BEGIN:
    case EV_SWEEP_END:
        now->sweeping = code == EV_SWEEP_BEGIN;
        break;
    case EV_ASSIST_ACTIVE:
        g_of(scan, args[0])->opens_assisting = g_of(scan, args[0])->assisted = true;
        break;
    case EV_ASSIST_BEGIN:
        g_of(scan, now->g)->assisted = true;
        break;
    default:
        break;
    }
}

static bool scan_events(struct scan *scan, const uint8_t *at, const uint8_t *end)
{
    const struct event_spec *specs = event_specs();
    while (at < end) {
        uint8_t code = *at++;
        uint64_t args[EV_MAX_ARGS] = {0};
        if (code >= EV_LIMIT || !specs[code].name)
            return false;
        decode_number(&at); /* the time */
        for (int i = 0; i < specs[code].count; i++)
            args[i] = decode_number(&at);
        apply(scan, code, args);
    }
    return at == end;
}

static bool scan_batches(struct census *census, struct bytes *batches)
{
    uint8_t *end = bytes_reserve(batches, DECODE_PADDING);
    if (!end)
        return false;
    memset(end, 0, DECODE_PADDING);
    for (const uint8_t *at = batches->data; at < end;) {
        struct batch_header head;
        at = decode_batch_header(at, &head);
        if (!at || at > end || head.size > (uint64_t)(end - at))
            return false;
        if (head.size && *at != WIRE_STRINGS && *at != WIRE_CPU_SAMPLES) {
            struct scan scan = {.census = census, .generation = head.generation};
            scan.thread = find_or_add(census, &census->threads, head.thread, sizeof *scan.thread);
            if (!scan.thread || !scan_events(&scan, at, at + head.size))
                return false;
        }
        at += head.size;
    }
    return true;
}

void census_add(struct census *census, const struct bytes *records)
{
    struct bytes batches = {0};
    const struct record *record;
    for (size_t offset = 0; !census->error && (record = record_next(records, &offset));) {
        batches.size = 0;
        if (record->kind == RECORD_GO &&
            !(bytes_add_unpacked(&batches, record + 1, record->bytes) &&
              scan_batches(census, &batches)) &&
            !census->error)
            census->error = batches.failed ? ENOMEM : EBADMSG;
    }
    bytes_free(&batches);
}

const struct census_g *census_find(const struct census *census, uint64_t g)
{
    struct census_g **found = tfind(&g, &census->gs, compare_ids);
    return found ? *found : NULL;
}

struct walk {
    void (*visit)(const void *item, void *state);
    void *state;
};

static void visit_node(const void *node, VISIT when, void *arg)
{
    const struct walk *walk = arg;
    if (when == postorder || when == leaf)
        walk->visit(*(const void *const *)node, walk->state);
}

void census_walk(const void *tree, void (*visit)(const void *item, void *state), void *state)
{
    twalk_r(tree, visit_node, &(struct walk){visit, state});
}

void census_free(struct census *census)
{
    tdestroy(census->gs, free);
    tdestroy(census->threads, free);
}
