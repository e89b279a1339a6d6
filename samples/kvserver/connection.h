/* One client, served by one goroutine. */
#pragma once

#include <weft.h>

struct server {
    weft_context *accepting; /* once it ends, a connection closes when it has nothing in flight */
    weft_context *finishing; /* once it ends, a connection closes whatever it is doing */
    weft_waitgroup connections;
};

/* Takes over `fd`, even on failure. */
weft_status connection_start(struct server *server, weft_fd fd);
