/* Status codes and errno. */
#include <string.h>
#include <weft/base.h>

const char *weft_status_text(weft_status status)
{
    switch (status) {
    case WEFT_OK:
        return "success";
    case WEFT_NO_MEMORY:
        return "out of memory or address space";
    case WEFT_NO_STACKS:
        return "no more guarded stacks: raise vm.max_map_count, use Linux 6.13 or later, or set "
               "GODEBUG=unguardedstacks=1";
    case WEFT_NO_THREADS:
        return "the system refused another thread";
    case WEFT_INVALID:
        return "invalid argument or setting";
    case WEFT_WRONG_STATE:
        return "not possible in this state";
    case WEFT_CANCELED:
        return "canceled";
    case WEFT_TIMED_OUT:
        return "deadline exceeded";
    case WEFT_CLOSED:
        return "use of something closed";
    case WEFT_EOF:
        return "end of file";
    case WEFT_UNKNOWN_HOST:
        return "no such host";
    case WEFT_LOOKUP_FAILED:
        return "name look-up failed";
    default: {
        const char *text = strerrordesc_np(status);
        return text ? text : "unknown status";
    }
    }
}

int *weft_errno_location(void)
{
    /* Volatile, so that even link-time optimisation cannot learn that this is glibc's constant
     * function and reuse an earlier result. */
    static int *(*volatile const locate)(void) = __errno_location;
    return locate();
}
