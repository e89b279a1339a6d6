/* The profile of thread creation. One thread makes all the others, ahead of need, so each is put
 * down to the stack that ran short of spare ones. */
#include "runtime/profile/hooks.h"
#include "runtime/profile/sources.h"

static struct tally tally;
static struct bucket *_Atomic cause;

void profile_thread_wanted(void)
{
    const struct m *m = current_m();
    struct callers callers;
    callers_here(&callers, m ? m->g : NULL);
    /* With no goroutine, the runtime's own frames are all there is to show; but not this one. */
    size_t own = callers.count > 0;
    cause = tally_find_stack(&tally, m && m->g ? callers.flags : 0, callers.pcs + own,
                             callers.count - own, (struct origin){0});
}

void profile_thread_made(void)
{
    if (!cause)
        profile_thread_wanted();
    bucket_add(cause, 1, 0);
    cpu_notice_thread();
}

void threads_made_add(struct tally *sum, int sign)
{
    tally_add(sum, &tally, sign);
}
