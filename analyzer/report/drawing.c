#include "analyzer/report/drawing.h"

static void *draw_plots(void *data)
{
    struct drawing *drawing = data;
    for (int kind; (kind = drawing->next_kind++) < PLOT_KINDS;)
        if (drawing->kinds & BIT(kind) && plot_available(drawing->timeline, kind))
            drawing->images[kind] =
                plot_render(drawing->timeline, kind, drawing->format, &drawing->errors[kind]);
    return NULL;
}

void drawing_start(struct drawing *drawing, const struct timeline *timeline, unsigned kinds,
                   enum plot_format format)
{
    *drawing = (struct drawing){.timeline = timeline, .kinds = kinds, .format = format};
    for (unsigned i = 0; i < MIN(g_get_num_processors() - 1, MAX_DRAWERS); i++)
        drawing->threads[i] = g_thread_try_new("weft-plots", draw_plots, drawing, NULL);
}

bool drawing_finish(struct drawing *drawing, GError **error)
{
    draw_plots(drawing);
    for (int i = 0; i < MAX_DRAWERS; i++)
        if (drawing->threads[i])
            g_thread_join(drawing->threads[i]);
    for (int kind = 0; kind < PLOT_KINDS; kind++) {
        if (drawing->errors[kind]) {
            g_propagate_error(error, g_steal_pointer(&drawing->errors[kind]));
            return false;
        }
    }
    return true;
}

void drawing_clear(struct drawing *drawing)
{
    for (int kind = 0; kind < PLOT_KINDS; kind++) {
        g_bytes_unref(drawing->images[kind]);
        g_clear_error(&drawing->errors[kind]);
    }
}
