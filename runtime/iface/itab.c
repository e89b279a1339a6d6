/* Itabs: a type's descriptor, and then its functions in an interface's order.
 *
 * Each file that includes an interface's header has its own descriptor of it, with its own cache.
 * The caches are filled from one table, in which descriptors that read the same are the same
 * interface; so a pair has one itab. Nothing is ever freed, since a reader takes no lock and may
 * still be in a cache that has been outgrown. */
#include "runtime/debug/fatal.h"
#include "runtime/gc/pages.h"
#include "runtime/sched/sched.h"

#include <string.h>

enum { FIRST_SLOTS = 16 };

struct itab {
    const weft_type *type;
    void (*methods[])(void);
};

struct interface {
    struct interface *next;
    const weft_type *first_descriptor;
    struct weft_itabs *itabs;
};

static struct {
    struct lock lock;
    struct interface *first;
} interfaces;

const weft_method *weft_find_method(const weft_type *type, const char *name)
{
    for (size_t i = 0; i < type->method_count; i++) {
        if (strcmp(type->methods[i].name, name) == 0)
            return &type->methods[i];
    }
    return NULL;
}

static bool same_method(const weft_method *a, const weft_method *b)
{
    return strcmp(a->name, b->name) == 0 && strcmp(a->signature, b->signature) == 0;
}

const char *weft_missing_method(const weft_type *type, const weft_type *wanted)
{
    for (size_t i = 0; i < wanted->method_count; i++) {
        const weft_method *own = weft_find_method(type, wanted->methods[i].name);
        if (!own || !same_method(own, &wanted->methods[i]))
            return wanted->methods[i].name;
    }
    return NULL;
}

void weft_assertion_failed(const weft_type *type, const weft_type *wanted)
{
    if (!type || wanted->kind != WEFT_KIND_INTERFACE)
        fatal("interface conversion: the value is %s, not %s", type ? type->name : "null",
              wanted->name);
    const char *name = weft_missing_method(type, wanted);
    const weft_method *own = weft_find_method(type, name);
    if (own)
        fatal("interface conversion: %s is not %s: its method %s is %s, not %s", type->name,
              wanted->name, name, own->signature, weft_find_method(wanted, name)->signature);
    fatal("interface conversion: %s is not %s: missing method %s", type->name, wanted->name, name);
}

static bool same_interface(const weft_type *a, const weft_type *b)
{
    bool same = a->method_count == b->method_count && strcmp(a->name, b->name) == 0;
    for (size_t i = 0; same && i < a->method_count; i++)
        same = same_method(&a->methods[i], &b->methods[i]);
    return same;
}

static struct interface *find_interface(const weft_type *descriptor)
{
    struct interface *interface = interfaces.first;
    while (interface && !same_interface(interface->first_descriptor, descriptor))
        interface = interface->next;
    if (!interface) {
        interface = table_alloc(sizeof *interface);
        *interface = (struct interface){.next = interfaces.first, .first_descriptor = descriptor};
        interfaces.first = interface;
    }
    return interface;
}

static const struct itab *build(const weft_type *wanted, const weft_type *type)
{
    if (weft_missing_method(type, wanted))
        return NULL;
    struct itab *itab = table_alloc(sizeof *itab + wanted->method_count * sizeof *itab->methods);
    itab->type = type;
    for (size_t i = 0; i < wanted->method_count; i++)
        itab->methods[i] = weft_find_method(type, wanted->methods[i].name)->fn;
    return itab;
}

/* The slot that holds `type`, or else null with `*empty` set to where it would go. Takes no lock.
 */
static const struct weft_itab_slot *search(struct weft_itabs *itabs, const weft_type *type,
                                           struct weft_itab_slot **empty)
{
    for (size_t misses = 0; itabs; misses++) {
        struct weft_itab_slot *slot = weft_itab_probe(itabs, type, misses);
        const weft_type *held = __atomic_load_n(&slot->type, __ATOMIC_ACQUIRE);
        if (held == type)
            return slot;
        if (!held) {
            *empty = slot;
            break;
        }
    }
    return NULL;
}

static void put(struct weft_itabs *itabs, struct weft_itab_slot entry)
{
    struct weft_itab_slot *slot = NULL;
    if (search(itabs, entry.type, &slot) || !slot)
        return;
    slot->itab = entry.itab;
    /* Release: publishes the itab. Pairs with search and weft_itab. */
    __atomic_store_n(&slot->type, entry.type, __ATOMIC_RELEASE);
    itabs->count++;
}

static void add(struct weft_itabs **cache, struct weft_itab_slot entry)
{
    struct weft_itabs *old = *cache;
    size_t old_slots = old ? old->mask + 1 : 0;
    if (!old || old->count >= old_slots / 4) {
        size_t slots = old ? 2 * old_slots : FIRST_SLOTS;
        struct weft_itabs *grown = table_alloc(sizeof *grown + slots * sizeof entry);
        grown->mask = slots - 1;
        for (size_t i = 0; i < old_slots; i++) {
            struct weft_itab_slot moved = ((struct weft_itab_slot *)(old + 1))[i];
            if (moved.type)
                put(grown, moved);
        }
        __atomic_store_n(cache, grown, __ATOMIC_RELEASE);
    }
    put(*cache, entry);
}

const void *weft_itab_find(weft_type *wanted, const weft_type *type)
{
    if (!type)
        return NULL;
    struct weft_itab_slot *empty;
    const struct weft_itab_slot *slot =
        search(__atomic_load_n(&wanted->itabs, __ATOMIC_ACQUIRE), type, &empty);
    if (slot)
        return slot->itab;

    struct m *m = runtime_enter();
    lock_acquire(&interfaces.lock);
    struct interface *interface = find_interface(wanted);
    slot = search(interface->itabs, type, &empty);
    struct weft_itab_slot entry = {type, slot ? slot->itab : build(wanted, type)};
    add(&interface->itabs, entry);
    add(&wanted->itabs, entry);
    lock_release(&interfaces.lock);
    runtime_leave(m);
    return entry.itab;
}
