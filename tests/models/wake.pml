/* Parking and waking threads: runtime/sched/idle.c, with p_give, m_await_p and p_hand_off from
 * procs.c and the queues of queues.c. The inlines bear the names of the functions that they follow.
 *
 * Claim: once nothing can move, no goroutine is queued while both a P and a thread are idle. A
 * goroutine may compute or block for ever, so nobody can count on a busy P. sysmon, which would
 * hide a lost wake-up behind a delay of one tick, is left out, and so are timers, which rely on it.
 *
 * Each step is one atomic access, in sequential order, which the code's fences give it.
 *
 * check: -DPS=2 -DTHREADS=2 -DINJECTED=2 -DSTEPS=0
 * check: -DPS=2 -DTHREADS=2 -DINJECTED=0 -DSTEPS=1 -DPOLLER
 * deep: -DPS=2 -DTHREADS=2 -DINJECTED=2 -DSTEPS=2
 * deep: -DPS=2 -DTHREADS=2 -DINJECTED=1 -DSTEPS=1 -DPOLLER
 * deep: -DPS=2 -DTHREADS=3 -DINJECTED=0 -DSTEPS=1
 * reject: -DPS=2 -DTHREADS=2 -DINJECTED=0 -DSTEPS=1 -DBUG_NO_LAST_LOOK
 * reject: -DPS=2 -DTHREADS=2 -DINJECTED=2 -DSTEPS=0 -DBUG_SILENT_MOVE
 */
#define NONE 255
#define me _pid

bool locked, lookout, interrupted;
byte spinning, idle_ps = (1 << PS) - 2, idle_ms; /* sets, a bit for each */
byte polling = NONE;
byte given[THREADS] = NONE;
bool woken_to_spin[THREADS], posted[THREADS];
byte ring[PS], global; /* how many goroutines each holds */
bool next[PS];
byte steps = STEPS; /* how many more times goroutines may add work or block */

#define LOWEST(set) ((set) & 1 -> 0 : ((set) & 2 -> 1 : 2))
#define LOCK atomic { !locked -> locked = true }
#define UNLOCK locked = false

/* What note.pml shows of a note: a post is kept until a wait consumes it. */
inline note_wait(who, has_deadline)
{
    atomic { posted[who] || has_deadline -> posted[who] = false }
}

inline take_idle(set, which)
{
    atomic { which = LOWEST(set); set = set & ~(1 << which) }
}

inline wake_would_help()
{
    yes = idle_ps != 0;
    yes = yes && !spinning
}

inline look_at(which)
{
    yes = yes || ring[which];
    yes = yes || !covered && next[which]
}

inline work_is_queued()
{
    atomic { covered = lookout; yes = false };
    look_at(0);
    look_at(1);
#if PS > 2
    look_at(2);
#endif
    atomic { yes = yes || global; covered = false }
}

inline p_give()
{
    atomic { assert(given[to] == NONE); given[to] = gift; gift = 0 };
    atomic { posted[to] = true; to = 0 }
}

inline sched_wake_p()
{
    if
    :: atomic { idle_ps -> skip };
       if
       :: atomic { !spinning -> spinning = 1 };
          if
          :: atomic {
                 !locked && idle_ps && idle_ms ->
                 take_idle(idle_ms, to); take_idle(idle_ps, gift); woken_to_spin[to] = true
             };
             p_give()
          :: atomic { !locked && !(idle_ps && idle_ms) -> yes = idle_ps != 0; spinning-- };
             if :: yes && polling != NONE -> interrupted = true :: else fi
          fi
       :: else
       fi
    :: else
    fi;
    yes = false
}

inline sched_work_added()
{
    wake_would_help();
    if :: yes -> sched_wake_p() :: else fi
}

inline is_needed()
{
    wake_would_help();
    if :: yes -> work_is_queued() :: else fi
}

inline sched_wake_if_needed()
{
    is_needed();
    if :: yes -> sched_wake_p() :: else fi
}

inline queue_put_next()
{
    if
    :: atomic { next[p] -> skip }; ring[p]++; sched_work_added()
    :: atomic { else -> next[p] = true };
       wake_would_help();
       if :: yes && !lookout -> sched_wake_p() :: else -> yes = false fi
    fi
}

inline p_hand_off()
{
    yes = ring[p] > 0;
    yes = yes || next[p];
    if
    :: atomic {
           !locked && (yes || global) && idle_ms ->
           take_idle(idle_ms, to); gift = p; yes = false
       };
       p_give()
    :: atomic { !locked && !((yes || global) && idle_ms) -> idle_ps = idle_ps | 1 << p };
       sched_wake_if_needed()
    fi;
    p = NONE
}

inline begin_rest()
{
    atomic {
        !locked;
        if :: p != NONE -> idle_ps = idle_ps | 1 << p; p = NONE :: else fi;
        if
        :: spins && idle_ps && !lookout -> lookout = true; looks_out = true
        :: skip
        fi;
        if
#ifdef POLLER
        :: idle_ps && polling == NONE -> polling = me; polls = true
#endif
        :: else -> idle_ms = idle_ms | 1 << me
        fi
    };
    if :: atomic { spins -> spins = false; spinning-- } :: else fi
}

inline m_await_p()
{
    do
    :: atomic {
           given[me] != NONE ->
           p = given[me]; given[me] = NONE; spins = woken_to_spin[me]; woken_to_spin[me] = false;
           break
       }
    :: else -> note_wait(me, false)
    od
}

inline m_rest()
{
    do
    :: begin_rest();
#ifndef BUG_NO_LAST_LOOK
       is_needed();
#endif
       if
       :: yes
       :: !yes && polls -> atomic { interrupted || looks_out -> interrupted = false }
       :: else -> note_wait(me, looks_out)
       fi;
       if :: atomic { polls -> polling = NONE } :: else fi;
       if :: atomic { looks_out -> lookout = false; looks_out = false } :: else fi;
       if
       :: given[me] != NONE -> yes = false; m_await_p()
       :: else ->
          is_needed();
          if /* end_rest */
          :: atomic {
                 !locked && (polls || idle_ms & 1 << me) ->
                 idle_ms = idle_ms & ~(1 << me);
                 if :: yes && idle_ps -> take_idle(idle_ps, p); spins = true; spinning++ :: else fi;
                 yes = false; polls = false
             }
          :: atomic { !locked && !(polls || idle_ms & 1 << me) -> yes = false }; m_await_p()
          fi
       fi;
       if :: p != NONE -> break :: else fi
    od
}

inline queue_shared_take()
{
    LOCK;
    if
    :: atomic { global -> found = true; moved = global > 1; global-- };
       if :: moved -> global--; ring[p]++ :: else fi
    :: else
    fi;
    UNLOCK;
#ifndef BUG_SILENT_MOVE
    if :: moved -> sched_work_added() :: else fi;
#endif
    moved = false
}

/* A spinner may leave any P alone, and give up at any time. */
inline steal_work()
{
    if
    :: !spins && !spinning -> atomic { spins = true; spinning++ }
    :: skip
    fi;
    if
    :: spins ->
       atomic { select (i : 0 .. PS - 1) };
       atomic {
           if
           :: ring[i] -> ring[i]--; found = true
           :: next[i] -> next[i] = false; found = true
           :: skip
           fi;
           i = 0
       }
    :: else
    fi
}

inline find_runnable()
{
    do
    :: if
       :: atomic { next[p] -> next[p] = false; found = true }
       :: else ->
          if
          :: atomic { ring[p] -> ring[p]--; found = true }
          :: else -> if :: global -> queue_shared_take() :: else fi
          fi
       fi;
       if :: !found -> steal_work() :: else fi;
       if :: found || !global -> break :: else fi
    od
}

active [THREADS] proctype thread()
{
    byte p = NONE, i, to, gift;
    bool spins, looks_out, polls, yes, covered, found, moved;
    if :: atomic { me == 0 -> p = 0; goto goroutine } :: else fi;
rest:
    m_rest();
schedule:
    find_runnable();
    if :: !found -> goto rest :: else -> found = false fi;
    if
    :: atomic { spins -> spins = false; spinning-- }; /* m_stop_spinning */
       sched_wake_if_needed()
    :: else
    fi;
goroutine:
    do
    :: goto schedule
    :: break /* computes for ever */
    :: atomic { steps -> steps--; ring[p]++ }; sched_work_added()
    :: atomic { steps -> steps-- }; queue_put_next()
    :: atomic { steps -> steps-- }; p_hand_off(); break
    od
}

/* queue_inject, from a thread that has no P. */
active proctype outsider()
{
    byte to, gift;
    bool yes;
    atomic { !locked -> global = INJECTED };
    sched_work_added()
}

active proctype judge()
{
    byte i;
    atomic {
        timeout;
        if
        :: idle_ps && (idle_ms || polling != NONE) ->
           assert(!global);
           for (i : 0 .. PS - 1) { assert(!ring[i] && !next[i]) }
        :: else
        fi;
        assert(!spinning && !locked && !lookout);
        for (i : 0 .. THREADS - 1) { assert(given[i] == NONE) }
    }
}
