/* Stopping the world (runtime/sched/world.c, and p_acquire in procs.c). Each thread has a P of its
 * own, which it takes, runs on and gives up; any of them may stop the world, even two at once.
 *
 * Claim: no thread runs during another's pause, and none is left asleep after it.
 *
 * check: -DTHREADS=2 -DSTOPS=3
 * check: -DTHREADS=3 -DSTOPS=1
 * reject: -DTHREADS=2 -DSTOPS=1 -DBUG_LOOK_BEFORE_RUNNING
 * reject: -DTHREADS=2 -DSTOPS=2 -DBUG_NO_SECOND_LOOK
 * reject: -DTHREADS=2 -DSTOPS=1 -DBUG_SLEEPERS_UNANNOUNCED
 */
mtype = { P_IDLE, P_RUNNING, P_PAUSED, RUNNING, STOPPING, STOPPING_WITH_SLEEPERS };

#define me _pid

mtype status[THREADS] = P_IDLE, stopping = RUNNING;
bool asked[THREADS], stopped;
byte in_futex; /* a bit for each thread */
byte stops = STOPS;

inline await_start()
{
    do
    :: stopping == RUNNING -> break
    :: atomic {
           stopping != RUNNING;
#ifndef BUG_SLEEPERS_UNANNOUNCED
           stopping = STOPPING_WITH_SLEEPERS
#endif
       };
#ifdef BUG_SLEEPERS_UNANNOUNCED
       in_futex = in_futex | (stopping != RUNNING) << me;
#else
       in_futex = in_futex | (stopping == STOPPING_WITH_SLEEPERS) << me;
#endif
       !(in_futex & 1 << me)
    od
}

inline world_wait()
{
    do
    :: status[me] = P_PAUSED;
       await_start();
       asked[me] = false;
       status[me] = P_RUNNING;
       if
#ifndef BUG_NO_SECOND_LOOK
       :: stopping != RUNNING
#endif
       :: else -> break
       fi
    od
}

inline world_pause()
{
    asked[me] = false;
    if :: stopping != RUNNING -> world_wait() :: else fi
}

inline world_stop()
{
    do
    :: atomic { stopping == RUNNING -> stopping = STOPPING }; break
    :: stopping != RUNNING -> world_pause()
    od;
    do
    :: running = false;
       for (i : 0 .. THREADS - 1) {
           if :: i != me && status[i] == P_RUNNING -> running = true; asked[i] = true :: else fi
       };
       if :: atomic { !running -> i = 0; break } :: else fi
    od
}

inline world_start()
{
    if
    :: atomic { stopping == STOPPING_WITH_SLEEPERS -> stopping = RUNNING }; in_futex = 0
    :: atomic { stopping == STOPPING -> stopping = RUNNING }
    fi
}

active [THREADS] proctype thread()
{
    byte i;
    bool running;
idle:
    if :: goto done :: skip fi;
#ifdef BUG_LOOK_BEFORE_RUNNING
    if :: stopping != RUNNING -> world_wait() :: else -> status[me] = P_RUNNING fi;
#else
    status[me] = P_RUNNING;
    if :: stopping != RUNNING -> world_wait() :: else fi;
#endif
    do
    :: assert(!stopped)
    :: asked[me] -> world_pause()
    :: atomic { stops -> stops-- }; world_stop(); stopped = true; stopped = false; world_start()
    :: status[me] = P_IDLE; goto idle
    od;
done:
    skip
}

active proctype judge()
{
    timeout -> assert(!in_futex && stopping == RUNNING)
}
