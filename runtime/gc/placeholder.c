/* Does nothing: lets the scheduler link alone. */
#include "runtime/gc/hooks.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
weft_status gc_init(void)
{
    return 0;
}
void gc_before_run(struct m *m, struct g *g)
{
}
struct g *gc_pick_worker(struct m *m, bool idle)
{
    return 0;
}
void gc_monitor(int64_t now)
{
}
void gc_copy_barrier(struct m *m, const void *to, const void *from, size_t bytes)
{
}
void gc_add_root_range(struct root_range *range)
{
}
void gc_remove_root_range(struct root_range *range)
{
}
