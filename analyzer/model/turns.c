#include "analyzer/model/turns.h"

enum { FEW_TURNS = 8 };

static const struct turn never = {INT64_MAX, NULL};

struct later_turn {
    struct turn turn;
    int64_t rank; /* among those of its time */
};

static bool is_before(const struct later_turn *a, const struct later_turn *b)
{
    return a->turn.time < b->turn.time + (a->rank < b->rank);
}

/* Fills the hole with `later`, or with the ancestors that it is before. */
static void rise(struct turns *turns, size_t hole, struct later_turn later)
{
    struct later_turn *heap = turns->heap;
    for (; hole && is_before(&later, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = later;
    turns->next_time = turns->heap_count ? heap->turn.time : INT64_MAX;
}

bool turns_extend(struct turns *turns)
{
    struct later_turn *heap = turns->heap;
    if (!turns->heap_count)
        return false;
    *turns->end++ = heap->turn;
    *turns->end = never;
    size_t hole = 0, last = --turns->heap_count;
    for (size_t child; (child = 2 * hole + 1) < last; hole = child) {
        child += child + 1 < last && is_before(&heap[child + 1], &heap[child]);
        heap[hole] = heap[child];
    }
    rise(turns, hole, heap[last]);
    return true;
}

static void refill(struct turns *turns)
{
    while (turns->end - turns->first < FEW_TURNS && turns_extend(turns))
        continue;
}

void turns_defer_last(struct turns *turns)
{
    struct later_turn later = {*--turns->end, --turns->last_rank};
    *turns->end = never;
    rise(turns, turns->heap_count++, later);
    refill(turns);
}

void turns_init(struct turns *turns, struct turn *sorted, size_t count)
{
    *turns = (struct turns){.first = sorted,
                            .end = sorted,
                            .next_time = INT64_MAX,
                            .array = sorted,
                            .heap = g_new(struct later_turn, count),
                            .heap_count = count};
    for (size_t i = 0; i < count; i++)
        turns->heap[i] = (struct later_turn){sorted[i], (int64_t)i};
    *turns->end = never;
    refill(turns);
}

void turns_clear(struct turns *turns)
{
    g_free(turns->array);
    g_free(turns->heap);
}
