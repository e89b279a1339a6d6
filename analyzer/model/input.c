#include "analyzer/model/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/error.h"
#include "analyzer/model/source.h"
#include "formats/decode.h"

enum { OLDEST_VERSION = 22, NEWEST_VERSION = 26, NEVER_WRITTEN_VERSION = 24 };

/* The file's bytes as they are or, once it has an unpacker, as that gives them. */
static ssize_t read_some(struct input *input, void *buffer, size_t size, GError **error)
{
    if (input->unpacker)
        return input_read(input, buffer, size, error);
    ssize_t count = TEMP_FAILURE_RETRY(read(input->fd, buffer, size));
    if (count < 0)
        fail_errno(error, errno, "read", input->name);
    return count;
}

static bool copy_input(struct input *input, int to, GError **error)
{
    char buffer[1 << 16];
    for (ssize_t count; (count = read_some(input, buffer, sizeof buffer, error));) {
        if (count < 0)
            return false;
        for (ssize_t done = 0, more; done < count; done += more)
            if ((more = TEMP_FAILURE_RETRY(write(to, buffer + done, count - done))) < 0)
                return fail_errno(error, errno, "keep a copy of the input in", g_get_tmp_dir());
    }
    return true;
}

static bool spool(struct input *input, GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "weft-XXXXXX", NULL);
    int copy = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (copy < 0)
        return fail_errno(error, errno, "keep a copy of the input in", g_get_tmp_dir());
    unlink(path);
    bool copied = copy_input(input, copy, error);
    close(input->fd);
    input->fd = copy;
    input->size = lseek(copy, 0, SEEK_CUR);
    input->start = lseek(copy, 0, SEEK_SET);
    return copied;
}

static bool open_file(struct input *input, const char *path, bool rereadable, GError **error)
{
    bool standard = strcmp(path, "-") == 0;
    input->name = g_strdup(standard ? "standard input" : path);
    input->fd =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat file;
    if (input->fd < 0 || fstat(input->fd, &file) != 0)
        return fail_errno(error, errno, "read", input->name);
    input->size = S_ISREG(file.st_mode) ? file.st_size : -1;
    input->start = S_ISREG(file.st_mode) ? lseek(input->fd, 0, SEEK_CUR) : -1;
    return input->start >= 0 || !rereadable || spool(input, error);
}

/* A weft trace is zstd already, and people compress it again to send it. */
static bool open_unpacker(struct input *input, GError **error)
{
    input->unpacker = unpack_new(input->fd);
    size_t size;
    const uint8_t *bytes = unpack_peek(input->unpacker, &size);
    if (!unpack_is_packed(bytes, size))
        return true;
    if (!spool(input, error))
        return false;
    if (input_is_cut(input))
        return fail(error,
                    "%s is compressed twice, and is cut off or damaged; copy it again, or "
                    "decompress it once to read what is left",
                    input->name);
    return input_rewind(input, error);
}

/* A protobuf message whose first fields are all among profile.proto's, with their wire types. */
static bool is_pprof(const uint8_t *bytes, size_t size)
{
    enum { FIELDS_TO_SEE = 4, LAST_FIELD = 15 };
    const unsigned delimited = 0x7e | 1 << 11 | 1 << 13;
    const uint8_t *at = bytes;
    bool binary = false;
    for (int i = 0; i < FIELDS_TO_SEE; i++) {
        if (at - bytes + 12 > (ptrdiff_t)size)
            return false;
        unsigned field = *at >> 3, type = *at++ & 7;
        if (field == 0 || field > LAST_FIELD || type != (delimited >> field & 1 ? 2 : 0))
            return false;
        uint64_t value = decode_long_number(&at);
        if (type == 2 && value > size - (at - bytes))
            return false;
        binary |= type == 2 && *at == 0x08; /* each of its messages opens with a number */
        at += type == 2 ? value : 0;
    }
    return binary;
}

static bool refuse_foreign(const char *name, const uint8_t *bytes, size_t size, GError **error)
{
    static const struct {
        const char *magic, *what;
    } foreign[] = {
        {"\177ELF", "a program, not a trace; run it with 'weft record -o FILE -- PROGRAM'"},
        {"PK\3\4", "a zip archive; unzip it and name the trace inside"},
        {"\3757zXZ", "compressed with xz; pipe it through 'xz -dc' and name the input -"},
        {"BZh9", "compressed with bzip2; pipe it through 'bzip2 -dc' and name the input -"},
        {"weft ring ", "a ring, not a trace; make one of it with 'weft recover -o FILE RING'"},
        {"PERFILE2", "a recording by perf, not an execution trace; " HOW_TO_RECORD},
    };
    enum { TAR_MAGIC_OFFSET = 257 };
    for (size_t i = 0; i < G_N_ELEMENTS(foreign); i++)
        if (size >= strlen(foreign[i].magic) &&
            memcmp(bytes, foreign[i].magic, strlen(foreign[i].magic)) == 0)
            return fail(error, "%s is %s", name, foreign[i].what);
    if (unpack_is_packed(bytes, size))
        return fail(error, "%s is compressed more than twice; decompress it first", name);
    if (size > TAR_MAGIC_OFFSET + 5 && memcmp(bytes + TAR_MAGIC_OFFSET, "ustar", 5) == 0)
        return fail(error, "%s is a tar archive; unpack it and name the trace inside", name);
    if (is_pprof(bytes, size))
        return fail(error,
                    "%s is a pprof profile, not an execution trace; open it with 'go tool pprof', "
                    "or " HOW_TO_RECORD,
                    name);
    return true;
}

bool input_accepts_version(const char *name, int version, GError **error)
{
    if (version >= OLDEST_VERSION && version <= NEWEST_VERSION && version != NEVER_WRITTEN_VERSION)
        return true;
    return fail(error,
                "%s is in the trace format of Go 1.%d, and weft reads those of Go 1.%d to 1.%d; %s",
                name, version, OLDEST_VERSION, NEWEST_VERSION,
                version < OLDEST_VERSION ? "rebuild the program with a newer Go and record again"
                                         : "update weft, or record with one of those");
}

static bool classify(struct input *input, GError **error)
{
    size_t size;
    const uint8_t *bytes = unpack_peek(input->unpacker, &size);
    const struct unpack_state *state = unpack_state(input->unpacker);
    input->head = memcpy(g_malloc0(size + 1), bytes, size);
    input->model.trace.version = decode_version(bytes, size);
    input->kind = input->model.trace.version ? INPUT_TRACE : INPUT_TEXT;
    if (!input_check(input, error))
        return false;
    if (input->kind == INPUT_TRACE)
        return input_accepts_version(input->name, input->model.trace.version, error);
    if (size == 0 && state->status == UNPACK_OK)
        return fail(error, "%s is empty; check that the recording ran, and record again",
                    input->name);
    if (size == 0 && state->status == UNPACK_DAMAGED)
        return fail(error, "%s is damaged from its start (%s); copy or record it again",
                    input->name, state->detail);
    if (size < WIRE_HEADER_BYTES && memcmp(bytes, "go 1.", MIN(size, 5)) == 0)
        return fail(error, "%s is cut off before its first event; copy or record it again",
                    input->name);
    return refuse_foreign(input->name, bytes, size, error);
}

static void init_model(struct model *model, struct symbols *shared)
{
    model->subscribers = g_ptr_array_new();
    model->trace.symbols = shared ? symbols_ref(shared) : symbols_new();
}

static void clear_model(struct model *model)
{
    symbols_unref(model->trace.symbols);
    g_ptr_array_unref(model->subscribers);
}

struct input *input_open(const char *path, struct input_options options, GError **error)
{
    struct input *input = g_new0(struct input, 1);
    input->window = options.window.to ? options.window : WHOLE_TRACE;
    init_model(&input->model, options.symbols);
    if (open_file(input, path, options.rereadable, error)) {
        input->model.trace.name = input->name;
        if (open_unpacker(input, error) && classify(input, error))
            return input;
    }
    input_close(input);
    return NULL;
}

void input_close(struct input *input)
{
    if (!input)
        return;
    if (input->fd >= 0)
        close(input->fd);
    unpack_free(input->unpacker);
    clear_model(&input->model);
    if (input->twin)
        clear_model(input->twin);
    g_free(input->twin);
    g_free(input->head);
    g_free(input->program);
    g_free(input->name);
    g_free(input);
}

enum input_kind input_kind(const struct input *input)
{
    return input->kind;
}

const char *input_name(const struct input *input)
{
    return input->name;
}

struct trace *input_trace(struct input *input)
{
    return &input->model.trace;
}

struct trace *trace_twin(struct trace *trace)
{
    struct input *input = trace_input(trace);
    if (g_get_num_processors() < 2)
        return trace;
    if (!input->twin) {
        input->twin = g_new0(struct model, 1);
        input->twin->trace.name = input->name;
        init_model(input->twin, NULL);
    }
    return &input->twin->trace;
}

bool input_check(const struct input *input, GError **error)
{
    const struct unpack_state *state = unpack_state(input->unpacker);
    if (state->status == UNPACK_FAILED)
        return fail_errno(error, state->error_number, "read", input->name);
    if (state->status == UNPACK_WIDE)
        return fail(error,
                    "%s was compressed with a window over 128 MiB; pipe it through "
                    "'zstd -dc --long=31' and name the input -",
                    input->name);
    if (state->status == UNPACK_BOMB)
        return fail(error,
                    "%s expands past the limit of %d times its size or %d MiB a frame, like a "
                    "decompression bomb; if you trust it, decompress it yourself",
                    input->name, UNPACK_MAX_RATIO, UNPACK_MAX_FRAME_BYTES >> 20);
    return true;
}

ssize_t input_read(struct input *input, void *buffer, size_t size, GError **error)
{
    size_t count = unpack_read(input->unpacker, buffer, size);
    return count || input_check(input, error) ? (ssize_t)count : -1;
}

bool input_is_cut(const struct input *input)
{
    return unpack_state(input->unpacker)->status != UNPACK_OK;
}

bool input_rewind(struct input *input, GError **error)
{
    if (input->start < 0 || lseek(input->fd, input->start, SEEK_SET) < 0)
        return fail(error, "%s cannot be read twice; save it to a file first", input->name);
    unpack_free(input->unpacker);
    input->unpacker = unpack_new(input->fd);
    return true;
}

char *input_mistake(const struct input *input)
{
    static const struct {
        const char *pattern, *what;
    } mistakes[] = {
        {"\\A(\\xef\\xbb\\xbf)?\\s*<(!doctype|html|head|body|a href|h1|title|\\?xml)",
         "an HTML page, not a trace: the server sent an error or a login page; check the URL and "
         "your access to it"},
        {"^(goroutine \\d+ (gp=.* )?\\[|goroutine profile: total)",
         "a goroutine dump, not an execution trace; " HOW_TO_RECORD},
        {"\\A(heap profile:|--- (contention|mutex):|threadcreate profile:)",
         "a pprof profile in text form, not an execution trace; " HOW_TO_RECORD},
        {"\\ACould not enable tracing",
         "an error from the server, which was already being traced; wait and record again"},
        {"\\Aprofile duration exceeds",
         "an error from the server: the recording would outlast its WriteTimeout; ask for fewer "
         "seconds"},
        {"\\A(404 page not found|Unknown profile)",
         "a 404 error from the server, not a trace; check the URL, and that it imports "
         "net/http/pprof"},
        {"\\AHTTP/\\d", "an HTTP response with its headers; fetch it again without curl's -i"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++)
        if (g_regex_match_simple(mistakes[i].pattern, input->head,
                                 G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_CASELESS, 0))
            return g_strdup_printf("%s is %s", input->name, mistakes[i].what);
    return NULL;
}
