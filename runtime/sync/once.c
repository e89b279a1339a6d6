#include "runtime/debug/sanitizer.h"

#include <weft/sync.h>

void weft_once_do_slowly(weft_once *once, void (*fn)(void *), void *arg)
{
    _Atomic uint32_t *done = (_Atomic uint32_t *)&once->done;
    weft_mutex_lock(&once->mutex);
    if (!load_relaxed(done)) {
        fn(arg);
        sanitizer_release(done); /* pairs with the load in weft_once_do, which is the program's */
        store_release(done, true);
    }
    weft_mutex_unlock(&once->mutex);
}
