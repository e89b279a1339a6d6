/* Seizing a thread (runtime/sched/seize.c, with runtime_enter, m_claim and m_thaw), by two seizers.
 *
 * Claim: the thread and the seizers never use its M at the same time. runtime_enter has no fence,
 * so the thread's stores to in_runtime wait in a buffer, as they do on x86-64, until a fence of
 * its own, os_fence_all_threads or chance empties it.
 *
 * check:
 * reject: -DBUG_NO_FENCE
 * reject: -DBUG_CLAIM_WITHOUT_LOOKING
 */
bool in_runtime, seized, in_syscall;
byte users;
chan pending = [2] of { bool };

inline fence()
{
    do
    :: pending ? in_runtime
    :: empty(pending) -> break
    od
}

inline use_m()
{
    atomic { users++; assert(users == 1) };
    users--
}

inline m_claim()
{
    do
    :: atomic { fence(); in_runtime = true };
       if
#ifndef BUG_CLAIM_WITHOUT_LOOKING
       :: seized -> pending ! false; !seized
#endif
       :: else -> break
       fi
    od
}

active proctype thread()
{
    do
    :: pending ! true;
       if :: seized || in_syscall -> m_claim() :: else fi;
       use_m();
       if /* a change of its requests is a full fence */
       :: atomic { fence(); in_syscall = !in_syscall }
       :: skip
       fi;
       pending ! false
    od
}

active proctype memory()
{
    do
    :: pending ? in_runtime
    od
}

active [2] proctype seizer()
{
    bool enters_with_fence;
    do
    :: !in_runtime ->
       atomic { !seized -> seized = true; enters_with_fence = in_syscall };
#ifndef BUG_NO_FENCE
       if :: !enters_with_fence -> atomic { fence() } :: else fi;
#endif
       if :: !in_runtime -> use_m() :: else fi;
       seized = false
    od
}
