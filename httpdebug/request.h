/* One request, which has a thread of libmicrohttpd's to itself and so may wait. */
#pragma once

#include <microhttpd.h>
#include <weft.h>

/* Sends `text`, which is copied. */
enum MHD_Result reply_with(struct MHD_Connection *connection, unsigned code, const char *type,
                           const char *text);

enum MHD_Result reply_redirect(struct MHD_Connection *connection, const char *path);

/* Sends one line, in the way that makes `go tool pprof` show it. */
enum MHD_Result reply_error(struct MHD_Connection *connection, unsigned code, const char *format,
                            ...) __attribute__((format(printf, 3, 4)));

/* A body that another thread writes into a pipe while the request's thread sends it on. So no body
 * is ever whole in memory, and one that fails part way is seen to be cut short. */
struct job {
    /* Writes the body to `out`, whose writes fail once the client has gone. */
    weft_status (*run)(const struct job *job, FILE *out);
    /* Replies if `run` returns WEFT_WRONG_STATE before its first byte. May be null. */
    enum MHD_Result (*refuse)(struct MHD_Connection *connection);
    const char *file_name; /* null for text */
    bool unpack;           /* `run` writes zstd frames, and the client wants what they hold */
    int64_t duration;      /* how long it will record for */

    weft_profile_kind kind;
    weft_profile_format format;
    bool collect_first;

    int client; /* the connection's socket; reply_by_job sets it */
};

enum MHD_Result reply_by_job(struct MHD_Connection *connection, struct job job);

/* Waits for the job's duration. Returns false as soon as the client has gone. */
bool job_wait(const struct job *job, FILE *out);

/* Answers a request for `path`. */
enum MHD_Result route(struct MHD_Connection *connection, const char *path);
