/* Contexts that SIGINT and SIGTERM cancel.
 *
 * While there are any, our handler is installed and a goroutine waits in the kernel for its word.
 * That wait also keeps a program that only awaits a signal from being taken for deadlocked. */
#include "runtime/os/signals.h"
#include "runtime/context/context.h"
#include "runtime/context/shares.h"

#include <pthread.h>

static const int watched[] = {SIGINT, SIGTERM};

/* Follows its context. */
struct subscriber {
    weft_context *context;
    struct subscriber *next;
    unsigned caught_before;
};

static struct {
    pthread_mutex_t mutex; /* not one of ours, since no call on a context may park */
    struct subscriber *subscribers;
    bool has_goroutine;
    struct sigaction previous[COUNT_OF(watched)];

    _Atomic unsigned caught;
    _Atomic int last_signal;
    struct note note;
} watch = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void on_signal(int number, siginfo_t *info, void *interrupted)
{
    struct sigaction *previous = &watch.previous[number != watched[0]];
    if (!runtime_is_running()) { /* as in a forked child: nobody would see the cancellation */
        sigaction(number, previous, NULL);
        raise(number);
        return;
    }
    watch.last_signal = number;
    watch.caught++;
    note_post(&watch.note);
    signals_forward(previous, number, info, interrupted);
}

/* Returns a share of a context that a signal should have cancelled, or null. Needs the mutex. */
static weft_context *take_due(void)
{
    for (struct subscriber *s = watch.subscribers; s; s = s->next)
        if (s->caught_before != watch.caught && context_status(s->context) == WEFT_OK &&
            share_try_add(&s->context->shares))
            return s->context;
    return NULL;
}

static void await_note(void *note)
{
    note_wait(note, NEVER);
}

static void deliver_signals(void *unused)
{
    (void)unused;
    for (bool wanted = true; wanted;) {
        pthread_mutex_lock(&watch.mutex);
        weft_context *due = take_due();
        wanted = watch.has_goroutine = watch.subscribers;
        pthread_mutex_unlock(&watch.mutex);
        if (due) {
            const char *name = sigabbrev_np(watch.last_signal);
            weft_context_cancel(due, weft_error_make(WEFT_CANCELED, "received SIG%s", name));
            weft_context_free(due);
        } else if (wanted) {
            sched_shielded_call(await_note, &watch.note);
        }
    }
}

static void unsubscribe(weft_context *context)
{
    pthread_mutex_lock(&watch.mutex);
    struct subscriber **link = &watch.subscribers;
    while ((*link)->context != context)
        link = &(*link)->next;
    *link = (*link)->next;
    for (size_t i = 0; i < COUNT_OF(watched) && !watch.subscribers; i++) {
        struct sigaction current;
        if (sigaction(watched[i], NULL, &current) == 0 && current.sa_sigaction == on_signal)
            sigaction(watched[i], &watch.previous[i], NULL);
    }
    pthread_mutex_unlock(&watch.mutex);
    note_post(&watch.note);
}

/* Needs the mutex. */
static bool subscribe(weft_context *context)
{
    if (!watch.has_goroutine) {
        struct m *m = runtime_enter();
        watch.has_goroutine = sched_spawn(m, deliver_signals, NULL, G_SYSTEM) == WEFT_OK;
        runtime_leave(m);
        if (!watch.has_goroutine)
            return false;
    }
    struct subscriber *subscriber = context_extra(context);
    *subscriber = (struct subscriber){context, watch.subscribers, watch.caught};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(watched) && !watch.subscribers; i++)
        sigaction(watched[i], &action, &watch.previous[i]);
    watch.subscribers = subscriber;
    context->on_free = unsubscribe;
    return true;
}

weft_context *weft_context_with_signals(weft_context *parent)
{
    weft_context *context = context_make(parent, sizeof(struct subscriber));
    if (!context)
        return NULL;
    pthread_mutex_lock(&watch.mutex);
    bool subscribed = subscribe(context);
    pthread_mutex_unlock(&watch.mutex);
    if (subscribed)
        return context;
    weft_context_free(context);
    return NULL;
}
