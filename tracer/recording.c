#include "tracer/recording.h"

#include "tracer/symbols.h"
#include "tracer/table.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE = 4096, MIN_BUFFER = 2 << 10, MAX_BUFFER = 32 << 10, MAX_TABLE = 8 << 20 };
enum { ALLOCATION_STEP = 4 << 20 };

/* A stream has no cap, and touches only as much of this as its backlog needs. */
#define STREAM_BYTES (UINT64_C(512) << 20)
#define MAX_POOL (UINT64_C(192) << 20)

_Static_assert(sizeof(struct recording_header) <= PAGE, "the header has one page");

static uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static size_t heads_bytes(const struct geometry *geometry)
{
    return (geometry->buffer_count * sizeof(struct buffer) + PAGE - 1) / PAGE * PAGE;
}

struct geometry recording_geometry(uint64_t cap)
{
    uint64_t total = (cap ? cap : STREAM_BYTES) / PAGE * PAGE;
    uint64_t pool = lesser(total * 3 / 8, MAX_POOL);
    struct geometry geometry = {.cap = cap, .total_bytes = total, .buffer_bytes = MIN_BUFFER};

    /* Every thread that writes holds a buffer, so many small ones beat a few large ones. */
    while (geometry.buffer_bytes < MAX_BUFFER && pool / geometry.buffer_bytes >= 2048)
        geometry.buffer_bytes *= 2;
    geometry.buffer_count = pool / geometry.buffer_bytes & ~UINT64_C(1);
    geometry.table_bytes = lesser(UINT64_C(1) << (63 - __builtin_clzll(total / 16)), MAX_TABLE);
    geometry.ring_bytes = total - PAGE - heads_bytes(&geometry) - 2 * geometry.table_bytes -
                          (uint64_t)geometry.buffer_count * geometry.buffer_bytes;
    return geometry;
}

static int map(struct recording *recording, uint64_t cap, int fd, int flags)
{
    struct geometry geometry = recording_geometry(cap);
    uint8_t *base =
        mmap(NULL, geometry.total_bytes, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, fd, 0);
    if (base == MAP_FAILED)
        return errno;
    madvise(base, geometry.total_bytes, MADV_DONTDUMP);
    uint8_t *tables = base + PAGE + heads_bytes(&geometry);
    *recording = (struct recording){
        .header = (struct recording_header *)base,
        .geometry = geometry,
        .buffers = (struct buffer *)(base + PAGE),
        .tables = tables,
        .buffer_data = tables + 2 * geometry.table_bytes,
        .ring = base + geometry.total_bytes - geometry.ring_bytes,
    };
    if (!cap) /* a stream's ring is written once, from end to end */
        madvise(recording->ring, geometry.ring_bytes, MADV_HUGEPAGE);
    return 0;
}

/* In steps, since on a tmpfs any signal interrupts the call and undoes all of its work. */
static int allocate(int fd, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes;) {
        uint64_t step = lesser(bytes - done, ALLOCATION_STEP);
        int error = posix_fallocate(fd, (off_t)done, (off_t)step);
        if (error && error != EINTR)
            return error;
        done += error ? 0 : step;
    }
    return 0;
}

static int size_file(int fd, struct geometry geometry)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < geometry.total_bytes)
        return EFBIG; /* to try would raise SIGXFSZ */
    if (geometry.cap)
        return allocate(fd, geometry.total_bytes);
    return ftruncate(fd, (off_t)geometry.total_bytes) == 0 ? 0 : errno;
}

int recording_create(struct recording *recording, uint64_t cap, int fd)
{
    /* Mapped first, so as not to fill a disk for a ring that memory has no room for. */
    int error = map(recording, cap, fd, fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
    if (!error && fd >= 0 && (error = size_file(fd, recording->geometry)))
        recording_close(recording);
    if (error)
        return error;
    recording->header->cap = cap;
    memcpy(recording->header->magic, RECORDING_MAGIC, sizeof recording->header->magic);
    return 0;
}

int recording_open(struct recording *recording, int fd, bool shared)
{
    struct recording_header header = {0};
    struct stat file;
    if (fstat(fd, &file) != 0 || pread(fd, &header, sizeof header, 0) < 0)
        return errno;
    if (memcmp(header.magic, RECORDING_MAGIC, sizeof header.magic) != 0 ||
        (header.cap && header.cap < RING_MIN_BYTES) || header.cap > RING_MAX_BYTES)
        return EPROTO;
    if ((uint64_t)file.st_size < recording_geometry(header.cap).total_bytes)
        return ENODATA;
    return map(recording, header.cap, fd, shared ? MAP_SHARED : MAP_PRIVATE);
}

/* The lock belongs to the open file, which the mapping keeps open and a child does not get. A
 * process's own lock would go as soon as it closed any descriptor of the file. */
int recording_claim(struct recording *recording, int fd)
{
    struct recording_header *header = recording->header;
    int32_t nobody = 0;
    if (!atomic_compare_exchange_strong(&header->pid, &nobody, getpid()))
        return EBUSY;
    if (fd >= 0)
        fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK});
    madvise(header, recording->geometry.total_bytes, MADV_DONTFORK);
    header->landmark = symbols_landmark();
    snprintf(header->program, sizeof header->program, "%s", program_invocation_short_name);
    return 0;
}

bool recording_is_held(int fd)
{
    struct flock lock = {.l_type = F_RDLCK};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void recording_close(struct recording *recording)
{
    munmap(recording->header, recording->geometry.total_bytes);
    recording->header = NULL;
}

struct generation *recording_prepare(struct recording *recording, uint64_t number,
                                     struct opening opening)
{
    struct generation *slot = recording_slot(recording, number);
    slot->number = 0;
    slot->opening = opening;
    slot->broken = false;
    slot->dropped = 0;
    slot->gc_state = 0;
    slot->gc_state_kept = 0;
    table_clear(recording, slot);
    slot->number = number;
    return slot;
}

static uint64_t next_list(uint64_t list, uint32_t first)
{
    return ((list >> 32) + 1) << 32 | first;
}

/* The one freed last, which is still in the cache; else one never used. */
static struct buffer *pop_free(struct recording *recording)
{
    struct recording_header *header = recording->header;
    uint64_t list = header->free_list;
    while ((uint32_t)list) {
        struct buffer *buffer = &recording->buffers[(uint32_t)list - 1];
        uint64_t rest = next_list(list, buffer->next_free);
        if (atomic_compare_exchange_weak(&header->free_list, &list, rest))
            return buffer;
    }
    uint32_t used = header->buffers_used;
    while (used < recording->geometry.buffer_count)
        if (atomic_compare_exchange_weak(&header->buffers_used, &used, used + 1))
            return &recording->buffers[used];
    return NULL;
}

struct buffer *buffer_take(struct recording *recording, uint64_t generation, enum lane_kind lane,
                           uint64_t thread, uint64_t time)
{
    struct buffer *buffer = pop_free(recording);
    if (!buffer)
        return NULL;
    uint64_t serial = recording->header->serial++;
    buffer->thread = thread;
    buffer->time = time;
    buffer->last_time = time;
    buffer->lane = lane;
    buffer->stored_at = 0;
    buffer->serial = serial;
    buffer->committed = 0;
    buffer->sealed = false;
    buffer->generation = generation;
    if (recording->alert && serial % 32 == 31)
        recording->alert();
    return buffer;
}

void buffer_release(struct recording *recording, struct buffer *buffer)
{
    struct recording_header *header = recording->header;
    uint32_t first = buffer - recording->buffers + 1;
    buffer->generation = 0;
    uint64_t list = header->free_list;
    do
        buffer->next_free = (uint32_t)list;
    while (!atomic_compare_exchange_weak(&header->free_list, &list, next_list(list, first)));
}
