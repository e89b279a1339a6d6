/* A second mark would reach an unmarked object only by way of a root, or of a reference in a marked
 * one. So the check looks at just those, and needs no second set of marks. A marked object may be
 * garbage, but even then it was scanned or all stores to it were shaded, so a right program passes.
 *
 * A conservative word proves nothing: it may be a leftover that a new stack frame has uncovered. */
#include "runtime/gc/checkmark.h"

#include "runtime/base/settings.h"
#include "runtime/debug/fatal.h"
#include "runtime/gc/pages.h"
#include "runtime/gc/pool.h"
#include "runtime/gc/roots.h"

bool checkmark_on;

void checkmark_init(void)
{
    checkmark_on = settings_debug("gccheckmark") > 0;
}

static const char *type_name(struct object object)
{
    const weft_type *type = object.span->pool->type;
    return type == &weft_byte_type ? "object without references" : type->name;
}

static void check_refs(void *unused, const char *first, const char *end)
{
    (void)unused;
    for (const char *ref = first; ref < end; ref += WORD) {
        struct object missed = slot_at(__atomic_load_n((const uintptr_t *)ref, __ATOMIC_RELAXED));
        if (!object_is_white(missed))
            continue;
        struct object holder = slot_at((uintptr_t)ref);
        if (!holder.span)
            fatal("gccheckmark: marking missed the %s at %p, which the handle or root at %p holds",
                  type_name(missed), object_start(missed), ref);
        fatal("gccheckmark: marking missed the %s at %p, which the %s at %p holds at offset %td; "
              "was it stored without WEFT_STORE, or kept where it is not a root?",
              type_name(missed), object_start(missed), type_name(holder), object_start(holder),
              ref - object_start(holder));
    }
}

static void check_roots(void *unused, const void *low, const void *high)
{
    check_refs(unused, low, high);
}

static void check_span(struct span *span)
{
    for (struct object object = {span, 0}; object.index < span->slots; object.index++) {
        const char *start = object_start(object);
        if (object_is_marked(object))
            visit_refs(span->pool->type, start, start, start + span->slot_size, check_refs, NULL);
    }
}

static void mark_words(void *marker, const void *low, const void *high)
{
    mark_conservatively(marker, low, high);
}

uint64_t checkmark_run(struct m *m)
{
    if (!checkmark_on)
        return 0;
    ranges_visit(true, check_roots, NULL);
    for (size_t page = 0; page < load_relaxed(&page_counts.ever_used); page++) {
        struct span *span = span_starting_at(page);
        if (span && load_relaxed(&span->scan) != SCAN_NOTHING)
            check_span(span);
    }

    struct marker *marker = marker_open(m);
    uint64_t marked = marker->marked_objects;
    stacks_visit(m, mark_words, marker);
    ranges_visit(false, mark_words, marker);
    marker_close(marker);
    mark_some(m, UINT64_MAX);
    return marker->marked_objects - marked;
}

static void note_ref(void *found, const char *first, const char *end)
{
    *(bool *)found |= first < end;
}

void checkmark_check_slot(const void *slot)
{
    struct object holder = slot_at((uintptr_t)slot);
    if (!holder.span)
        return;
    bool listed = false;
    const char *start = object_start(holder);
    visit_refs(holder.span->pool->type, start, slot, (const char *)slot + WORD, note_ref, &listed);
    if (!listed)
        fatal(
            "gccheckmark: a reference was stored at offset %td of the %s at %p, but its WEFT_TYPE "
            "lists no field there",
            (const char *)slot - start, type_name(holder), start);
}
