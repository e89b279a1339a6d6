/* A note (runtime/base/note.h) over a futex, used as p_give and m_await_p use it.
 *
 * Claim: the sleeper sees every gift, though posts come early, late, or twice for one wait.
 *
 * check:
 * reject: -DBUG_SLEEPS_ON_A_POST
 * reject: -DBUG_POST_BEFORE_GIFT
 */
#define CLEAR 0
#define POSTED 1
#define SLEEPING 2
#define GIFTS 3

byte state, received;
bool in_futex, given;

inline note_post()
{
    atomic { was = state; state = POSTED };
    if :: was == SLEEPING -> in_futex = false :: else fi
}

inline note_wait(has_deadline)
{
    atomic { was = state; state = SLEEPING };
    if
#ifndef BUG_SLEEPS_ON_A_POST
    :: was == POSTED
#endif
    :: else ->
       in_futex = state == SLEEPING;
       atomic { !in_futex || has_deadline -> in_futex = false }
    fi;
    state = CLEAR
}

active proctype sleeper()
{
    byte was;
    do
    :: if :: note_wait(true) :: skip fi;
       do
       :: given -> break
       :: else -> note_wait(false)
       od;
       atomic { given = false; received++ }
    od
}

active proctype giver()
{
    byte was, sent;
    do
    :: sent < GIFTS && sent == received ->
       sent++;
#ifdef BUG_POST_BEFORE_GIFT
       note_post(); given = true
#else
       given = true; note_post()
#endif
    od
}

active proctype latecomer()
{
    byte was;
    if :: note_post() :: skip fi
}

active proctype judge()
{
    timeout -> assert(received == GIFTS)
}
