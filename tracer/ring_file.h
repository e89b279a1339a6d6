/* The file that backs a ring, and how `weft record` hands a recording to a program. */
#pragma once

#include "tracer/recording.h"

/* Names a recording that waits for a program. The first one to start the runtime takes it. */
#define RECORD_VARIABLE "WEFT_RECORD"

/* A program that crashes again and again leaves at most this many files. */
enum { RING_FILE_NAMES = 10 };

struct ring_file {
    int fd;
    char *path; /* absolute */
};

/* Makes a recording of `cap` bytes in a new private file: `path` or, since that may be what a crash
 * left, the first free name of PATH.1, PATH.2 and so on. Returns 0 or an errno value: EEXIST if all
 * are taken. */
int ring_file_create(struct ring_file *file, struct recording *recording, const char *path,
                     uint64_t cap);

void ring_file_close(struct ring_file *file, bool remove);
