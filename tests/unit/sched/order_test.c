/* Which goroutine runs when, and that none starves. A test that starves one hangs. */
#include "runtime/sched/internal.h"
#include "tests/support/run.h"

#include <string.h>

static weft_waitgroup group;
static char order[16];

static void note_letter(void *letter)
{
    order[strlen(order)] = *(char *)letter;
    weft_waitgroup_done(&group);
}

static void start_three(void *unused)
{
    (void)unused;
    /* One stretch inside the runtime, so that no preemption can come between them. */
    weft_waitgroup_add(&group, 3);
    struct m *m = runtime_enter();
    for (char *letter = "abc"; *letter; letter++)
        sched_spawn(m, note_letter, letter, 0);
    const struct runq *queue = &m->p->runq;
    order[8] = *(char *)queue->next->arg;
    for (uint32_t i = 0; i < runq_length(queue); i++)
        order[9 + i] = *(char *)queue->slots[(queue->head + i) % RUNQ_SLOTS]->arg;
    runtime_leave(m);
    weft_waitgroup_wait(&group);
}

START_TEST(newest_goroutine_is_next_and_the_rest_queue_in_order)
{
    run_on(1, start_three, NULL);
    ck_assert_str_eq(order + 8, "cab");
    ck_assert_uint_eq(strlen(order), 3);
}
END_TEST

static void just_finish(void *unused)
{
    (void)unused;
    weft_waitgroup_done(&group);
}

struct lengths {
    size_t local, global;
};

static void overflow_queue(void *arg)
{
    weft_waitgroup_add(&group, RUNQ_SLOTS + 2);
    struct m *m = runtime_enter();
    for (int i = 0; i < RUNQ_SLOTS + 2; i++)
        sched_spawn(m, just_finish, NULL, 0);
    *(struct lengths *)arg = (struct lengths){runq_length(&m->p->runq), sched.global.count};
    runtime_leave(m);
    weft_waitgroup_wait(&group);
}

START_TEST(full_queue_spills_half_to_the_global_one)
{
    struct lengths seen;
    run_on(1, overflow_queue, &seen);
    ck_assert_uint_eq(seen.global, 128);
    ck_assert_uint_eq(seen.local, 129);
}
END_TEST

static atomic_bool stop;
static _Atomic int turns;

static void yield_until_stopped(void *unused)
{
    (void)unused;
    for (; !stop; turns++)
        weft_yield();
}

static void wait_in_global_queue(void *turns_waited)
{
    must_go(yield_until_stopped, NULL);
    must_go(yield_until_stopped, NULL);
    weft_yield();
    struct m *m = runtime_enter();
    turns = 0;
    store_relaxed(&m->g->status, G_RUNNABLE);
    queue_shared_put(m->g);
    m = sched_switch(m);
    *(int *)turns_waited = turns;
    runtime_leave(m);
}

START_TEST(global_queue_is_served_within_61_rounds)
{
    int waited = -1;
    run_on(1, wait_in_global_queue, &waited);
    ck_assert_int_ge(waited, 0);
    ck_assert_int_le(waited, 61 + 2); /* each yielder counts a turn that it had begun */
}
END_TEST

static void bounce(void *arg)
{
    for (;;) {
        weft_chan_recv(arg, NULL);
        weft_chan_send(arg, NULL);
    }
}

static void serve_ball(void *arg)
{
    weft_chan_send(arg, NULL);
    bounce(arg);
}

static void yield_beside_pair(void *count)
{
    weft_chan *ball = weft_chan_make(0, 0);
    must_go(bounce, ball);
    must_go(serve_ball, ball);
    for (; *(int *)count < 5; ++*(int *)count)
        weft_yield();
}

START_TEST(pair_that_wakes_each_other_starves_nobody)
{
    int count = 0;
    run_on(1, yield_beside_pair, &count);
    ck_assert_int_eq(count, 5);
}
END_TEST

static void set_stop(void *unused)
{
    (void)unused;
    stop = true;
}

static void spin_on_child(void *unused)
{
    (void)unused;
    must_go(set_stop, NULL);
    spin_until_set(&stop);
}

START_TEST(idle_p_steals_from_a_goroutine_that_never_gives_way)
{
    setenv("GODEBUG", "asyncpreemptoff=1", 1);
    run_on(2, spin_on_child, NULL);
    ck_assert(stop);
    ck_assert_uint_ge(sched.ps[0].steals + sched.ps[1].steals, 1);
}
END_TEST

static void meet_the_others(void *unused)
{
    (void)unused;
    for (turns++; turns < 7;)
        ;
    weft_waitgroup_done(&group);
}

static void need_seven_at_once(void *unused)
{
    (void)unused;
    go_and_wait(&group, 7, meet_the_others, NULL);
}

START_TEST(every_p_is_woken_when_there_is_work_for_it)
{
    setenv("GODEBUG", "asyncpreemptoff=1", 1);
    run_on(7, need_seven_at_once, NULL);
    ck_assert_int_eq(turns, 7);
}
END_TEST

TEST_MAIN(newest_goroutine_is_next_and_the_rest_queue_in_order,
          full_queue_spills_half_to_the_global_one, global_queue_is_served_within_61_rounds,
          pair_that_wakes_each_other_starves_nobody,
          idle_p_steals_from_a_goroutine_that_never_gives_way,
          every_p_is_woken_when_there_is_work_for_it)
