/* The state of one pass, shared by the three files that make it: pass.c keeps the
 * window, lives.c follows goroutines, and spans.c everything else that lasts. */
#pragma once

#include "analyzer/model/relay.h"
#include "analyzer/model/source.h"
#include "analyzer/model/tables.h"

/* The model keeps up before the window too, but tells nobody. */
enum phase { BEFORE_WINDOW, IN_WINDOW, AFTER_WINDOW };

/* The subscribers' own data follows it. */
struct life {
    struct goroutine g;
    bool is_live;
    uint64_t outer_task; /* what `g.task` is outside any region */
    struct span *assist; /* kept for the next goroutine in the slot, like `regions` */
    GArray *regions;
};

struct proc {
    bool is_held, is_sweeping;
    struct span held, sweep;
};

/* Of a string, as a function's name and as a reason. */
struct meaning {
    bool is_known, is_system;
    uint8_t why;
};

/* Null-terminated lists of subscribers. All are empty outside the window. */
struct audience {
    struct subscriber **goroutines;
    struct subscriber **intervals[G_STATES];
    struct subscriber **spans[SPAN_KINDS];
    struct subscriber **events[EV_LIMIT];
    bool wants_event[EV_LIMIT]; /* whether that list has anyone, in two cache lines */
};

struct pass {
    struct trace *trace;
    struct window window;
    enum phase phase;
    int64_t next_edge; /* the first time that belongs to the next phase */
    bool is_twin;
    struct audience audience;

    /* When what is first seen must have begun: the start of the window, or the end of a gap. */
    int64_t dawn, mark_ns_at_dawn, pause_ns_at_dawn;
    bool skipped_ahead;

    /* Time spent marking and paused is `now` times the rate, which is 0 or 1, plus the offset. */
    int64_t mark_offset, pause_offset;

    const struct event_spec *specs;
    struct tables tables;
    GArray *threads;
    GArray *meanings; /* by string_id */

    GPtrArray *lives; /* by slot; null for slot 0 */
    GPtrArray *slabs; /* that hold them */
    size_t life_bytes;
    struct idmap slots; /* by goroutine id */
    bool keeps_slots;   /* from the first time that anyone asks */

    struct span mark, pause;
    uint64_t peak_heap_bytes; /* since marking began */
    struct idmap tasks;       /* id -> struct span * */
    GArray *procs;            /* of struct proc, up to the highest id seen */

    GPtrArray *subscribers;
    GPtrArray *lists; /* owns those of the audience */
    int64_t next_progress_us;
    bool shows_progress;
};

static inline struct life *pass_life(const struct pass *pass, uint32_t slot)
{
    return g_ptr_array_index(pass->lives, slot);
}

static inline int64_t pass_mark_ns(const struct pass *pass)
{
    return pass->mark_offset + pass->trace->now * pass->trace->marking;
}

static inline int64_t pass_pause_ns(const struct pass *pass)
{
    return pass->pause_offset + pass->trace->now * pass->trace->paused;
}

/* pass.c: takes the model's subscribers. Theirs is `finish` only if the pass was `usable`. */
void pass_start(struct pass *pass, struct model *model, struct window window, bool is_twin);
void pass_finish(struct pass *pass, bool usable);
void pass_clear(struct pass *pass);

/* Moves the clock to a record that lies in a later phase. */
void pass_cross_edge(struct pass *pass, int64_t time);
void pass_begin_generation(struct pass *pass, const struct record *record);
void pass_tell_event(struct pass *pass, const struct record *record);

/* lives.c: follows a block of records. */
void lives_follow(struct pass *pass, const struct record *first, const struct record *end);
void lives_enter_window(struct pass *pass);
void lives_leave_window(struct pass *pass);
const struct goroutine *lives_find(struct pass *pass, uint64_t id);

/* From `time` on, nobody knows what the goroutines did. Those that wait are taken to go on
 * waiting, unless `waiters_too`. */
void lives_lose_track(struct pass *pass, int64_t time, bool waiters_too);

/* spans.c */
void spans_follow(struct pass *pass, const struct record *event);
void spans_enter_window(struct pass *pass);

/* Ends what is open at `time`, or at its beginning if that is later, and marks it partial. */
void spans_cut(struct pass *pass, int64_t time);
void spans_cut_goroutine(struct pass *pass, struct life *life, int64_t time);

/* Works out `g.task` again. */
void spans_update_task(struct pass *pass, struct life *life);
