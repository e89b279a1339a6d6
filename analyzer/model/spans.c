/* Follows what lasts and is not a goroutine's state: mark phases, pauses, assists, sweeps, Ps,
 * tasks and regions. An end that has no beginning began before the trace. */
#include "analyzer/model/pass.h"
#include "analyzer/model/reasons.h"

/* How far below the innermost region to look for the one that ends, if they are badly nested. */
enum { REGIONS_TO_SEARCH = 32 };

static void tell_begin(const struct pass *pass, const struct span *span)
{
    for (struct subscriber **s = pass->audience.spans[span->kind]; *s; s++)
        if ((*s)->span_begin)
            (*s)->span_begin((*s)->self, span);
}

static void end_span(const struct pass *pass, struct span *span, int64_t time, bool partial)
{
    span->end = MAX(time, span->begin);
    span->partial_end = partial;
    for (struct subscriber **s = pass->audience.spans[span->kind]; *s; s++)
        if ((*s)->span_end)
            (*s)->span_end((*s)->self, span);
}

static struct span new_span(const struct pass *pass, const struct record *event,
                            enum span_kind kind)
{
    const struct life *life = pass_life(pass, event->g);
    return (struct span){.kind = kind,
                         .begin = pass->trace->now,
                         .g = life ? life->g.id : 0,
                         .g_slot = event->g,
                         .p = event->p};
}

static struct span old_span(const struct pass *pass, const struct record *event,
                            enum span_kind kind)
{
    struct span span = new_span(pass, event, kind);
    span.begin = MIN(pass->dawn, span.begin);
    span.partial_begin = true;
    return span;
}

/* Allocations are made at many deep stacks, which are not worth interning for nobody. */
static stack_id stack_if_wanted(struct pass *pass, enum span_kind kind, uint64_t id)
{
    bool is_wanted = pass->phase == BEFORE_WINDOW || *pass->audience.spans[kind];
    return is_wanted ? tables_stack(&pass->tables, id) : 0;
}

/* Starts or stops one of the clocks that pass_mark_ns and pass_pause_ns read. */
static void set_clock(const struct pass *pass, bool *running, int64_t *offset, bool run)
{
    *offset += pass->trace->now * (*running - run);
    *running = run;
}

static void begin_mark(struct pass *pass, const struct record *event)
{
    struct trace *trace = pass->trace;
    if (trace->marking)
        return;
    set_clock(pass, &trace->marking, &pass->mark_offset, true);
    if (event->type == EV_GC_BEGIN) {
        pass->mark = new_span(pass, event, SPAN_MARK);
        pass->mark.stack = tables_stack(&pass->tables, event->args[1]);
        pass->mark.forced = is_forced_cycle(trace->symbols, pass->mark.stack);
    } else {
        pass->mark = old_span(pass, event, SPAN_MARK);
    }
    pass->mark.heap_begin_bytes = pass->peak_heap_bytes = trace->heap_bytes;
    pass->mark.goal_bytes = trace->heap_goal_bytes;
    tell_begin(pass, &pass->mark);
}

/* In the closing pause the runtime reports the heap as what was marked, and then ends the cycle. */
static void end_mark(struct pass *pass, int64_t time, bool partial)
{
    struct trace *trace = pass->trace;
    if (!trace->marking)
        return;
    set_clock(pass, &trace->marking, &pass->mark_offset, false);
    pass->mark.live_bytes = partial ? 0 : trace->heap_bytes;
    pass->mark.heap_end_bytes = pass->peak_heap_bytes;
    end_span(pass, &pass->mark, time, partial);
}

static void end_pause(struct pass *pass, int64_t time, bool partial)
{
    if (!pass->trace->paused)
        return;
    set_clock(pass, &pass->trace->paused, &pass->pause_offset, false);
    end_span(pass, &pass->pause, time, partial);
}

/* The next pause can begin a moment before the last one's end is written. */
static void follow_pause(struct pass *pass, const struct record *event)
{
    struct trace *trace = pass->trace;
    struct span span = new_span(pass, event, SPAN_PAUSE);
    if (event->type == EV_STW_END) {
        if (!pass->pause.end && !trace->paused) {
            pass->pause = old_span(pass, event, SPAN_PAUSE);
            tell_begin(pass, &pass->pause);
            end_span(pass, &pass->pause, trace->now, false);
        } else if (span.g == pass->pause.g || !span.g || !pass->pause.g) {
            end_pause(pass, trace->now, false);
        }
        return;
    }
    end_pause(pass, trace->now, false);
    span.name = tables_string(&pass->tables, event->args[0]);
    span.stack = tables_stack(&pass->tables, event->args[1]);
    span.for_gc = g_str_has_prefix(symbols_string(trace->symbols, span.name), "GC");
    pass->pause = span;
    set_clock(pass, &trace->paused, &pass->pause_offset, true);
    tell_begin(pass, &pass->pause);
}

static void begin_assist(struct pass *pass, const struct record *event, struct life *life)
{
    if (life->g.assisting)
        return;
    if (!life->assist)
        life->assist = g_new(struct span, 1);
    *life->assist = new_span(pass, event, SPAN_ASSIST);
    life->assist->g = life->g.id;
    life->assist->g_slot = life->g.slot;
    life->assist->partial_begin = event->type == EV_ASSIST_ACTIVE;
    if (event->type == EV_ASSIST_BEGIN)
        life->assist->stack = stack_if_wanted(pass, SPAN_ASSIST, event->args[0]);
    life->g.assisting = true;
    tell_begin(pass, life->assist);
}

static void end_assist(struct pass *pass, struct life *life, int64_t time, bool partial)
{
    if (!life->g.assisting)
        return;
    life->g.assisting = false;
    end_span(pass, life->assist, time, partial);
}

static struct proc *proc_of(struct pass *pass, uint64_t p)
{
    if (p >= pass->procs->len)
        g_array_set_size(pass->procs, p + 1);
    return &g_array_index(pass->procs, struct proc, p);
}

static void begin_on_proc(struct pass *pass, struct span *span, bool *is_open, struct span value)
{
    if (*is_open)
        return;
    *is_open = true;
    *span = value;
    tell_begin(pass, span);
}

static void end_on_proc(struct pass *pass, struct span *span, bool *is_open, int64_t time,
                        bool partial)
{
    if (!*is_open)
        return;
    *is_open = false;
    end_span(pass, span, time, partial);
}

static void hold_proc(struct pass *pass, const struct record *event, bool was_held)
{
    struct proc *proc = proc_of(pass, event->args[0]);
    struct span span = (was_held ? old_span : new_span)(pass, event, SPAN_PROC);
    span.p = (int32_t)event->args[0];
    begin_on_proc(pass, &proc->held, &proc->is_held, span);
}

static void release_proc(struct pass *pass, uint64_t p)
{
    struct proc *proc = proc_of(pass, p);
    end_on_proc(pass, &proc->held, &proc->is_held, pass->trace->now, false);
}

static void follow_sweep(struct pass *pass, const struct record *event)
{
    bool was_open = event->type == EV_SWEEP_ACTIVE;
    int32_t p = was_open ? (int32_t)event->args[0] : event->p;
    struct proc *proc = proc_of(pass, p);
    if (event->type == EV_SWEEP_END) {
        proc->sweep.swept_bytes = event->args[0];
        proc->sweep.reclaimed_bytes = event->args[1];
        end_on_proc(pass, &proc->sweep, &proc->is_sweeping, pass->trace->now, false);
        return;
    }
    struct span span = (was_open ? old_span : new_span)(pass, event, SPAN_SWEEP);
    span.p = p;
    span.stack = was_open ? 0 : stack_if_wanted(pass, SPAN_SWEEP, event->args[0]);
    begin_on_proc(pass, &proc->sweep, &proc->is_sweeping, span);
}

static struct span *find_task(const struct pass *pass, uint64_t id)
{
    return (struct span *)idmap_get(&pass->tasks, id);
}

static struct span *innermost_region(const struct life *life)
{
    GArray *regions = life->regions;
    return regions && regions->len ? &g_array_index(regions, struct span, regions->len - 1) : NULL;
}

void spans_update_task(struct pass *pass, struct life *life)
{
    const struct span *region = innermost_region(life);
    const struct span *task = find_task(pass, life->outer_task);
    if (!task)
        life->outer_task = 0;
    life->g.task = life->outer_task;
    if (region && region->task) {
        life->g.task = region->task;
        task = find_task(pass, region->task);
    }
    life->g.task_name = task ? task->name : 0;
}

static void begin_task(struct pass *pass, const struct record *event, struct life *life)
{
    if (find_task(pass, event->args[0]))
        return;
    struct span *task = g_new(struct span, 1);
    *task = new_span(pass, event, SPAN_TASK);
    task->task = life->outer_task = event->args[0];
    task->parent = event->args[1];
    task->name = tables_string(&pass->tables, event->args[2]);
    task->stack = tables_stack(&pass->tables, event->args[3]);
    idmap_put(&pass->tasks, task->task, (uintptr_t)task);
    spans_update_task(pass, life);
    tell_begin(pass, task);
}

static void end_task(struct pass *pass, const struct record *event, struct life *life)
{
    g_autofree struct span *known = (struct span *)idmap_take(&pass->tasks, event->args[0]);
    struct span task = known ? *known : old_span(pass, event, SPAN_TASK);
    task.task = event->args[0];
    if (!known)
        tell_begin(pass, &task);
    end_span(pass, &task, pass->trace->now, false);
    if (life->outer_task == task.task)
        life->outer_task = task.parent;
    spans_update_task(pass, life);
}

static void follow_region(struct pass *pass, const struct record *event, struct life *life)
{
    if (!life->regions)
        life->regions = g_array_new(false, false, sizeof(struct span));
    GArray *regions = life->regions;
    struct span region = new_span(pass, event, SPAN_REGION);
    region.task = event->args[0];
    region.name = tables_string(&pass->tables, event->args[1]);
    if (event->type == EV_REGION_BEGIN) {
        region.stack = tables_stack(&pass->tables, event->args[2]);
        g_array_append_val(regions, region);
        spans_update_task(pass, life);
        tell_begin(pass, &region);
        return;
    }
    region.partial_begin = true;
    region.begin = life->g.born;
    bool found = false;
    for (guint i = regions->len; !found && i-- > 0 && regions->len - i <= REGIONS_TO_SEARCH;) {
        const struct span *open = &g_array_index(regions, struct span, i);
        found = open->task == region.task && open->name == region.name;
        if (found) {
            region = *open;
            g_array_remove_index(regions, i);
        }
    }
    if (!found)
        tell_begin(pass, &region);
    end_span(pass, &region, pass->trace->now, false);
    spans_update_task(pass, life);
}

void spans_follow(struct pass *pass, const struct record *event)
{
    struct trace *trace = pass->trace;
    struct life *life = pass_life(pass, event->g);
    switch (event->type) {
    case EV_PROCS_CHANGE:
        trace->procs = (int)event->args[0];
        break;
    case EV_HEAP_GOAL:
        trace->heap_goal_bytes = event->args[0];
        break;
    case EV_PROC_STATUS:
        if (event->args[1] != WIRE_P_IDLE)
            hold_proc(pass, event, true);
        break;
    case EV_PROC_START:
        hold_proc(pass, event, false);
        break;
    case EV_PROC_STOP:
        release_proc(pass, event->p);
        break;
    case EV_PROC_STEAL:
        release_proc(pass, event->args[0]);
        break;
    case EV_GC_ACTIVE:
    case EV_GC_BEGIN:
        begin_mark(pass, event);
        break;
    case EV_GC_END:
        end_mark(pass, trace->now, false);
        break;
    case EV_GC_CYCLE:
        pass->mark.forced |= event->args[1] == GC_TRIGGER_FORCED;
        break;
    case EV_STW_BEGIN:
    case EV_STW_END:
        follow_pause(pass, event);
        break;
    case EV_ASSIST_ACTIVE:
        begin_assist(pass, event, pass_life(pass, event->target));
        break;
    case EV_ASSIST_BEGIN:
        begin_assist(pass, event, life);
        break;
    case EV_ASSIST_END:
        end_assist(pass, life, trace->now, false);
        break;
    case EV_SWEEP_ACTIVE:
    case EV_SWEEP_BEGIN:
    case EV_SWEEP_END:
        follow_sweep(pass, event);
        break;
    case EV_TASK_BEGIN:
        begin_task(pass, event, life);
        break;
    case EV_TASK_END:
        end_task(pass, event, life);
        break;
    case EV_REGION_BEGIN:
    case EV_REGION_END:
        follow_region(pass, event, life);
        break;
    default:
        break;
    }
}

void spans_cut_goroutine(struct pass *pass, struct life *life, int64_t time)
{
    end_assist(pass, life, time, true);
    for (struct span *region; (region = innermost_region(life));) {
        end_span(pass, region, time, true);
        g_array_set_size(life->regions, life->regions->len - 1);
    }
}

void spans_cut(struct pass *pass, int64_t time)
{
    for (guint slot = 1; slot < pass->lives->len; slot++)
        if (pass_life(pass, slot))
            spans_cut_goroutine(pass, pass_life(pass, slot), time);
    for (size_t i = 0; i < pass->tasks.capacity; i++) {
        g_autofree struct span *task = (struct span *)pass->tasks.entries[i].value;
        if (task)
            end_span(pass, task, time, true);
    }
    idmap_clear(&pass->tasks);
    for (guint p = 0; p < pass->procs->len; p++) {
        struct proc *proc = proc_of(pass, p);
        end_on_proc(pass, &proc->sweep, &proc->is_sweeping, time, true);
        end_on_proc(pass, &proc->held, &proc->is_held, time, true);
    }
    end_mark(pass, time, true);
    end_pause(pass, time, true);
}

static void clip(const struct pass *pass, struct span *span, bool is_open)
{
    if (!is_open)
        return;
    span->begin = pass->dawn;
    span->partial_begin = true;
    tell_begin(pass, span);
}

void spans_enter_window(struct pass *pass)
{
    clip(pass, &pass->mark, pass->trace->marking);
    clip(pass, &pass->pause, pass->trace->paused);
    for (guint p = 0; p < pass->procs->len; p++) {
        struct proc *proc = proc_of(pass, p);
        clip(pass, &proc->held, proc->is_held);
        clip(pass, &proc->sweep, proc->is_sweeping);
    }
    for (size_t i = 0; i < pass->tasks.capacity; i++) {
        struct span *task = (struct span *)pass->tasks.entries[i].value;
        clip(pass, task, task);
    }
    for (guint slot = 1; slot < pass->lives->len; slot++) {
        struct life *life = pass_life(pass, slot);
        if (!life)
            continue;
        clip(pass, life->assist, life->g.assisting);
        for (guint i = 0; life->regions && i < life->regions->len; i++)
            clip(pass, &g_array_index(life->regions, struct span, i), true);
    }
}
