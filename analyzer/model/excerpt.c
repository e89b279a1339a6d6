#include "analyzer/model/excerpt.h"

#include "analyzer/base/error.h"
#include "analyzer/base/units.h"
#include "analyzer/model/generation.h"
#include "analyzer/model/source.h"
#include "formats/decode.h"

/* Returns how many it wrote. */
static uint64_t copy_generations(const struct input *input, struct loader *loader, FILE *out)
{
    struct generation pair[2] = {0};
    uint64_t written = 0;
    bool more = loader_next(loader, &pair[0]);
    int64_t origin = generation_ns(&pair[0], pair[0].first_ticks);
    for (int i = 0; more; i ^= 1) {
        struct generation *current = &pair[i], *next = &pair[i ^ 1];
        bool is_sound =
            current->whole && (!input->first_unsound || current->number < input->first_unsound);
        if (!is_sound || generation_ns(current, current->first_ticks) - origin >= input->window.to)
            break;
        more = loader_next(loader, next);
        if (more && generation_ns(next, next->first_ticks) - origin <= input->window.from)
            continue;
        if (written++ == 0)
            fwrite(input->head, 1, WIRE_HEADER_BYTES, out);
        fwrite(current->bytes, 1, current->own_size, out);
    }
    generation_clear(&pair[0]);
    generation_clear(&pair[1]);
    return written;
}

bool trace_write_excerpt(struct trace *trace, FILE *out, GError **error)
{
    struct input *input = trace_input(trace);
    if (!trace_run(trace, error) || !input_rewind(input, error))
        return false;
    struct faults faults = {0};
    struct loader loader;
    loader_start(&loader, input->unpacker, trace->version, &faults);
    uint64_t written = copy_generations(input, &loader, out);
    loader_clear(&loader);
    if (!input_check(input, error))
        return false;
    if (written == 0)
        return fail(error,
                    "%s has no whole generation before its damage, and Go's tools read no "
                    "less; try --format perfetto",
                    trace->name);
    if (!trace->complete)
        notice("Go's tools read only whole generations, so the export holds the first %s",
               COUNT(written));
    return true;
}
