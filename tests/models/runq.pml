/* A P's run queue (runtime/sched/runq.h, runq.c and queue_spill): its holder and two thieves.
 *
 * Claim: every goroutine that is put is taken exactly once, and a full ring has room after a spill.
 * Each step is one atomic access. The counters start just short of wrapping.
 *
 * check: -DTHIEVES=1 -DGOROUTINES=4 -DSLOTS=2
 * check: -DTHIEVES=2 -DGOROUTINES=3 -DSLOTS=2
 * deep: -DTHIEVES=1 -DGOROUTINES=7 -DSLOTS=4
 * deep: -DTHIEVES=2 -DGOROUTINES=4 -DSLOTS=2
 * reject: -DTHIEVES=1 -DGOROUTINES=4 -DSLOTS=2 -DBUG_COPY_AFTER_SWAP
 * reject: -DTHIEVES=1 -DGOROUTINES=4 -DSLOTS=2 -DBUG_TAIL_BEFORE_SLOT
 * reject: -DTHIEVES=1 -DGOROUTINES=6 -DSLOTS=2 -DBUG_TRUST_STALE_HEAD
 */
#define WRAP(n) ((n) & 255)

byte head = 254, tail = 254, next, slots[SLOTS];
byte taken_set; /* a bit for each goroutine */

inline took(g)
{
    assert(g && !(taken_set & 1 << g));
    taken_set = taken_set | 1 << g
}

inline take_half()
{
    do
    :: h = head;
       n = WRAP(tail - h);
       if
#ifndef BUG_TRUST_STALE_HEAD
       :: n > SLOTS
#endif
       :: n == 0 -> break
       :: else ->
          n = n - n / 2;
          assert(n <= SLOTS / 2);
#ifdef BUG_COPY_AFTER_SWAP
          atomic { if :: head == h -> head = WRAP(h + n) :: else -> n = 0 fi };
          for (i : 0 .. n - 1) { copy[i] = slots[(h + i) % SLOTS]; took(copy[i]) };
          break
#else
          for (i : 0 .. n - 1) { copy[i] = slots[(h + i) % SLOTS] };
          atomic {
              if
              :: head == h ->
                 head = WRAP(h + n);
                 for (i : 0 .. n - 1) { took(copy[i]); copy[i] = 0 };
                 break
              :: else
              fi
          }
#endif
       fi
    od;
    atomic { h = 0; n = 0; i = 0 }
}

inline take_next()
{
    if
    :: next -> atomic { if :: next -> took(next); next = 0 :: else fi }
    :: else
    fi
}

inline put(g)
{
    h = head;
    if
    :: WRAP(tail - h) == SLOTS -> take_half(); assert(WRAP(tail - head) < SLOTS)
    :: else -> h = 0
    fi;
#ifdef BUG_TAIL_BEFORE_SLOT
    tail = WRAP(tail + 1);
    slots[WRAP(tail - 1) % SLOTS] = g
#else
    slots[tail % SLOTS] = g;
    tail = WRAP(tail + 1)
#endif
}

inline take()
{
    h = head;
    do
    :: h == tail -> break
    :: else ->
       g = slots[h % SLOTS];
       atomic { if :: head == h -> head = WRAP(h + 1); took(g); break :: else -> h = head fi }
    od;
    atomic { h = 0; g = 0 }
}

active proctype holder()
{
    byte made, g, h, n, i, copy[SLOTS];
    do
    :: made < GOROUTINES -> made++; put(made)
    :: made < GOROUTINES ->
       atomic { made++; g = next; next = made };
       if :: g -> put(g); g = 0 :: else fi
    :: head != tail -> take()
    :: next -> take_next()
    :: made == GOROUTINES && head == tail && !next -> break
    od
}

active [THIEVES] proctype thief()
{
    byte h, n, i, copy[SLOTS];
    do
    :: take_half()
    :: take_next()
    :: break
    od
}

active proctype judge()
{
    timeout -> assert(taken_set == (1 << GOROUTINES + 1) - 2)
}
