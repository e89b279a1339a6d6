/* Whatever figures a log holds, the replay ends, and every prediction is a number in its range. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/analysis/timeline.h"
#include "analyzer/report/tuning.h"
#include "tests/fuzz/bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct gc_history *history, struct tuning_request request)
{
    g_autoptr(Tuning) tuning = tuning_new(history, &request);
    for (unsigned i = 0; i < tuning->what_ifs->len; i++) {
        for (int figure = 0; figure < FIGURES; figure++) {
            struct estimate at =
                g_array_index(tuning->what_ifs, struct prediction, i).figures[figure];
            if (!isfinite(at.high) || !(at.low >= 0) || !(at.low <= at.high))
                abort();
        }
    }
    json_decref(tuning_json(tuning, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Input) input = input_open(file_of(data, size), (struct input_options){0}, NULL);
    g_autoptr(GcHistory) history = input ? gc_history_read(input, WHOLE_TRACE, NULL) : NULL;
    if (!history)
        return 0;
    char *what_ifs[] = {"GOGC=0", "GOGC=off", "GOMEMLIMIT=1", "GOGC=2000000000", NULL};
    check(history, (struct tuning_request){size % 2 ? 0 : size * MIB, 0, what_ifs});
    if (!history->trace)
        timeline_free(timeline_of_log(history));
    return 0;
}
