#include "analyzer/model/relay.h"

/* Enough in flight to keep the consumer busy through a hiccup, and few enough to stay in cache. */
enum { BLOCK_WORDS = 16 << 10, BLOCKS = 16 };

struct block {
    const struct record *end;
    bool is_last;
    uint64_t words[BLOCK_WORDS];
};

static void start_block(struct relay *relay, struct block *block)
{
    relay->block = block;
    relay->next = (struct record *)block->words;
    relay->full = (struct record *)((char *)(block->words + BLOCK_WORDS) - RELAY_SLACK);
}

static void hand_over(struct relay *relay, bool is_last)
{
    struct block *block = relay->block;
    block->end = relay->next;
    block->is_last = is_last;
    if (relay->preview)
        relay->preview(relay->context, (struct record *)block->words, block->end);
    if (relay->filled)
        g_async_queue_push(relay->filled, block);
    else
        relay->consume(relay->context, (struct record *)block->words, block->end);
}

void relay_flush(struct relay *relay)
{
    hand_over(relay, false);
    start_block(relay, relay->filled ? g_async_queue_pop(relay->emptied) : relay->block);
}

static void *produce_all(void *data)
{
    struct relay *relay = data;
    relay->produce(relay->context);
    hand_over(relay, true);
    return NULL;
}

void relay_run(struct relay *relay)
{
    int count = relay->is_brief ? 1 : BLOCKS;
    g_autofree struct block *blocks = g_new(struct block, count);
    g_autoptr(GAsyncQueue) filled = g_async_queue_new();
    g_autoptr(GAsyncQueue) emptied = g_async_queue_new();
    relay->filled = filled;
    relay->emptied = emptied;
    start_block(relay, &blocks[0]);
    for (int i = 1; i < count; i++)
        g_async_queue_push(emptied, &blocks[i]);

    /* Copied, because the producer writes to the relay's cache line for every event. */
    const struct relay consumer = *relay;
    GThread *producer =
        relay->is_brief ? NULL : g_thread_try_new("weft-order", produce_all, relay, NULL);
    if (!producer) {
        relay->filled = NULL;
        produce_all(relay);
        return;
    }
    for (bool ended = false; !ended;) {
        struct block *block = g_async_queue_pop(filled);
        ended = block->is_last;
        consumer.consume(consumer.context, (struct record *)block->words, block->end);
        g_async_queue_push_front(emptied, block);
    }
    g_thread_join(producer);
}
