/* Goroutines mutate one random graph, and pass its nodes through every kind of root, while cycles
 * run back to back. The model is an id beside each pointer, which says what must be there: a node
 * that was freed is clobbered or reused, and no longer has it.
 *
 * Most operations move a node, so that one missed root or barrier is enough to lose it.
 * tests/matrix/gc-mutants.sh shows that this test then fails. WEFT_TEST_SECONDS makes each of the
 * three tests go on for that long. */
#include "tests/stress/gc/step.h"
#include "tests/support/run.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    MUTATORS = 6,
    HANDS = 48,
    PLACES = 64, /* of each shared kind */
    OWN_PLACES = 8,
    LOCKS = 61,
    MOST_COURIERS = 24,
    CROWD = 200, /* more goroutines than a pause scans */
    CYCLES_A_ROUND = 12,
    OPERATIONS_A_ROUND = 4000,
};

struct edge {
    WEFT_REF(struct node) to;
    uint64_t id;
};
static WEFT_TYPE(edge_type, struct edge, to);

struct node {
    uint64_t id;
    size_t degree;
    struct edge edges[];
};
static WEFT_TYPE_WITH_TAIL(node_type, edges, edge_type, struct node);

struct held {
    struct node *node;
    uint64_t id;
};

struct mutator {
    uint64_t random;
    struct held hands[HANDS];
    uint64_t local_ids[OWN_PLACES];
};

/* One slot in each kind of root that goroutines share. */
struct place {
    weft_mutex lock;
    WEFT_ROOT(struct node) root;
    weft_handle *handle;
    weft_timer *timer;
    weft_context *context;
    struct held *on_stack; /* of a parked goroutine */
    uint64_t root_id, handle_id, timer_id, context_id;
};

static struct place places[PLACES];
static weft_mutex node_locks[LOCKS], ring_lock;
static weft_local locals[OWN_PLACES];
static weft_chan *buffered, *unbuffered, *rung, *round_over;
static weft_waitgroup mutators, helpers, keepers_ready;
static _Atomic uint64_t last_id, cycles, mutators_started;
static _Atomic int couriers;

static void check(struct held held)
{
    if (held.node ? held.node->id == held.id : !held.id)
        return;
    fprintf(stderr, "lost node %" PRIu64 " at %p after %" PRIu64 " cycles\n", held.id,
            (void *)held.node, (uint64_t)cycles);
    _exit(EXIT_FAILURE);
}

static uint64_t pick(struct mutator *self, uint64_t bound)
{
    return test_random(&self->random) % bound;
}

static struct held *any_hand(struct mutator *self)
{
    struct held *hand = &self->hands[pick(self, HANDS)];
    check(*hand);
    return hand;
}

static struct held take(struct held *hand)
{
    struct held held = *hand;
    *hand = (struct held){0};
    return held;
}

/* Now and then, has the goroutine preempted at some instruction of what it does next. */
static void maybe_step(struct mutator *self)
{
    if (pick(self, 400) == 0)
        step_then_preempt(1 + (int)pick(self, STEP_MOST));
}

static struct held new_node(struct mutator *self)
{
    size_t degree = pick(self, 64) ? 1 + pick(self, 3) : pick(self, 32) ? 50 : 2500;
    maybe_step(self);
    struct node *node = WEFT_NEW_ARRAY(node_type, degree);
    step_stop();
    check((struct held){node, 0}); /* it must be zeroed */
    node->degree = degree;
    node->id = ++last_id;
    return (struct held){node, node->id};
}

static void store(struct mutator *self, struct edge *edge, struct held held)
{
    switch (pick(self, 8)) {
    case 0:
        WEFT_EXCHANGE(edge->to, held.node);
        break;
    case 1:
        WEFT_COMPARE_AND_SWAP(edge->to, edge->to.ptr, held.node);
        break;
    case 2:
        weft_gc_copy(edge, &held, sizeof held);
        break;
    default:
        maybe_step(self);
        WEFT_STORE(edge->to, held.node);
        step_stop();
    }
    edge->id = held.id;
}

/* Puts `held` in an edge a few steps from one of the hands, and returns what was there. */
static struct held swap_with_edge(struct mutator *self, struct held held)
{
    for (struct held at = *any_hand(self); at.node;) {
        weft_mutex *lock = &node_locks[at.id % LOCKS];
        struct edge *edge = &at.node->edges[pick(self, at.node->degree)];
        weft_mutex_lock(lock);
        at = (struct held){edge->to.ptr, edge->id};
        check(at);
        bool here = !at.node || pick(self, 3) == 0;
        if (here && pick(self, 2000) == 0) { /* long enough to lose the P, and store without one */
            weft_blocking_begin();
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
        }
        if (here)
            store(self, edge, held);
        weft_blocking_end();
        weft_mutex_unlock(lock);
        if (here)
            return at;
    }
    return held;
}

static struct held swap_with_root(struct place *place, struct held held)
{
    struct held old = {place->root.ptr, place->root_id};
    WEFT_SET_ROOT(place->root, held.node);
    place->root_id = held.id;
    return old;
}

static struct held swap_with_handle(struct place *place, struct held held)
{
    struct held old = {place->handle ? weft_handle_get(place->handle) : NULL, place->handle_id};
    weft_handle_free(place->handle);
    place->handle = held.node ? weft_handle_make(held.node) : NULL;
    place->handle_id = held.id;
    return old;
}

static struct held swap_with_context(struct place *place, struct held held)
{
    struct held old = {weft_context_value(place->context, place), place->context_id};
    weft_context_free(place->context);
    place->context = held.node ? weft_context_with_value(NULL, place, held.node) : NULL;
    place->context_id = held.id;
    return old;
}

/* A node is put on another's stack only when new, and so is taken from there at most once. */
static struct held swap_with_stack(struct mutator *self, struct place *place)
{
    struct held old = *place->on_stack;
    *place->on_stack = new_node(self);
    check(old);
    return pick(self, 2) ? old : swap_with_edge(self, old);
}

/* Gets a node as its argument, and keeps it through two cycles. */
static void courier(void *node)
{
    struct held held = {node, ((struct node *)node)->id};
    for (uint64_t until = cycles + 2; cycles < until && held.id <= last_id;)
        weft_sleep(200 * WEFT_MICROSECOND);
    check(held.id && held.id <= last_id ? held : (struct held){NULL, held.id | 1});
    couriers--;
    weft_waitgroup_done(&helpers);
}

static void send_courier(struct mutator *self)
{
    if (couriers >= MOST_COURIERS)
        return;
    couriers++;
    weft_waitgroup_add(&helpers, 1);
    must_go(courier, new_node(self).node);
}

static void ring(void *node)
{
    weft_chan_send(rung, &node);
}

static struct held swap_with_timer(struct mutator *self, struct place *place, bool refill)
{
    struct held old = {NULL, place->timer_id};
    if (place->timer) {
        weft_mutex_lock(&ring_lock);
        weft_timer_reset(place->timer, 0);
        weft_chan_recv(rung, &old.node);
        weft_mutex_unlock(&ring_lock);
        weft_timer_free(place->timer);
    }
    struct held held = refill ? new_node(self) : (struct held){0};
    place->timer = refill ? weft_after(3600 * WEFT_SECOND, ring, held.node) : NULL;
    place->timer_id = held.id;
    return old;
}

static void use_place(struct mutator *self, struct held *hand)
{
    struct place *place = &places[pick(self, PLACES)];
    weft_mutex_lock(&place->lock);
    uint64_t kind = pick(self, 32);
    if (kind < 4)
        *hand = swap_with_context(place, take(hand));
    else if (kind < 10)
        *hand = swap_with_root(place, take(hand));
    else if (kind < 16)
        *hand = swap_with_handle(place, take(hand));
    else if (kind < 31)
        *hand = swap_with_stack(self, place);
    else
        *hand = swap_with_timer(self, place, true);
    weft_mutex_unlock(&place->lock);
}

static void swap_with_local(struct mutator *self, struct held *hand)
{
    size_t i = pick(self, OWN_PLACES);
    struct held old = {weft_local_get(&locals[i]), self->local_ids[i]};
    weft_local_set(&locals[i], hand->node);
    self->local_ids[i] = hand->id;
    *hand = old;
}

static void use_channel(struct mutator *self, struct held *hand)
{
    weft_chan *ch = pick(self, 2) ? buffered : unbuffered;
    weft_case cases[] = {pick(self, 2) ? weft_case_send(ch, hand) : weft_case_recv(ch, hand)};
    if (weft_select_for(cases, 1, pick(self, 16) ? 0 : 20 * WEFT_MICROSECOND) == 0 && cases[0].send)
        take(hand);
}

static void operate(struct mutator *self)
{
    struct held *hand = any_hand(self);
    uint64_t kind = pick(self, 200);
    if (kind < 24)
        *hand = hand->node ? swap_with_edge(self, new_node(self)) : new_node(self);
    else if (kind < 150)
        *hand = swap_with_edge(self, take(hand));
    else if (kind < 154)
        *hand = *any_hand(self);
    else if (kind < 182)
        use_place(self, hand);
    else if (kind < 183)
        swap_with_local(self, hand);
    else if (kind < 189)
        use_channel(self, hand);
    else if (kind < 191)
        send_courier(self);
    else
        weft_yield();
    check(*hand);
}

static void mutate(void *last_cycle)
{
    struct mutator self = {.random = test_seed() * 1000003 + mutators_started++};
    for (int i = 0; i < OPERATIONS_A_ROUND || cycles < *(uint64_t *)last_cycle; i++)
        operate(&self);
    weft_waitgroup_done(&mutators);
}

static void keep(void *place)
{
    struct held slot = {0};
    if (place)
        ((struct place *)place)->on_stack = &slot;
    weft_waitgroup_done(&keepers_ready);
    weft_chan_recv(round_over, NULL);
    check(slot);
    weft_waitgroup_done(&helpers);
}

static void collect(void *stop)
{
    for (uint64_t random = test_seed(); !atomic_load((atomic_bool *)stop) || couriers; cycles++) {
        weft_gc();
        for (uint64_t turns = test_random(&random) % 4; turns > 0; turns--)
            weft_yield();
    }
    weft_waitgroup_done(&helpers);
}

static void empty_places(void)
{
    for (struct place *place = places; place < places + PLACES; place++) {
        check(swap_with_root(place, (struct held){0}));
        check(swap_with_handle(place, (struct held){0}));
        check(swap_with_context(place, (struct held){0}));
        check(swap_with_timer(NULL, place, false));
    }
    for (struct held held; weft_chan_len(buffered) && weft_chan_recv(buffered, &held);)
        check(held);
}

static void play_round(int keepers)
{
    round_over = weft_chan_make(0, 0);
    weft_waitgroup_add(&helpers, keepers + 1);
    weft_waitgroup_add(&keepers_ready, keepers);
    for (int i = 0; i < keepers; i++)
        must_go(keep, i < PLACES ? &places[i] : NULL);
    weft_waitgroup_wait(&keepers_ready);

    atomic_bool stop = false;
    must_go(collect, &stop);
    go_and_wait(&mutators, MUTATORS, mutate, &(uint64_t){cycles + CYCLES_A_ROUND});
    stop = true;
    weft_chan_close(round_over);
    weft_waitgroup_wait(&helpers);
    weft_chan_free(round_over);
    empty_places();
}

static void play(void *keepers)
{
    const char *seconds = getenv("WEFT_TEST_SECONDS");
    int64_t until = weft_now() + (seconds ? strtol(seconds, NULL, 10) * WEFT_SECOND : 0);
    buffered = weft_chan_make(sizeof(struct held), PLACES);
    unbuffered = weft_chan_make(sizeof(struct held), 0);
    rung = weft_chan_make(sizeof(void *), 1);
    do
        play_round(*(int *)keepers);
    while (weft_now() < until);
    if (seconds)
        printf("%" PRIu64 " cycles, %" PRIu64 " nodes\n", (uint64_t)cycles, (uint64_t)last_id);
}

static void run_shadow(const char *debug, int keepers)
{
    setenv("GODEBUG", debug, 1);
    step_init();
    run_on(0, play, &keepers);
    ck_assert_uint_ge(cycles, CYCLES_A_ROUND);
}

START_TEST(nothing_is_lost_when_a_pause_scans_the_stacks)
{
    run_shadow("clobberfree=1", PLACES);
}
END_TEST

START_TEST(nothing_is_lost_when_stacks_are_scanned_concurrently)
{
    run_shadow("clobberfree=1", CROWD);
}
END_TEST

START_TEST(checkmark_passes_a_right_program)
{
    run_shadow("clobberfree=1,gccheckmark=1", test_seed() % 2 ? CROWD : PLACES);
}
END_TEST

TEST_MAIN(nothing_is_lost_when_a_pause_scans_the_stacks,
          nothing_is_lost_when_stacks_are_scanned_concurrently, checkmark_passes_a_right_program)
