#include "analyzer/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/error.h"

struct output {
    FILE *stream;
    char *name;      /* as the user gave it */
    char *target;    /* with links followed */
    char *temporary; /* null when writing in place, and once committed */
    struct output *_Atomic next;
};

static GArray *inputs; /* of struct stat */
static struct output *_Atomic open_outputs;

static bool is_standard(const char *path)
{
    return strcmp(path, "-") == 0;
}

void output_protect(const char *path)
{
    struct stat file;
    if ((is_standard(path) ? fstat(STDIN_FILENO, &file) : stat(path, &file)) != 0)
        return;
    if (!inputs)
        inputs = g_array_new(false, false, sizeof file);
    g_array_append_val(inputs, file);
}

static bool is_input(const struct stat *file)
{
    for (guint i = 0; inputs && i < inputs->len; i++) {
        const struct stat *input = &g_array_index(inputs, struct stat, i);
        if (S_ISREG(file->st_mode) && input->st_dev == file->st_dev &&
            input->st_ino == file->st_ino)
            return true;
    }
    return false;
}

static void discard_all(void *unused)
{
    (void)unused;
    for (struct output *output = open_outputs; output; output = output->next)
        if (output->temporary)
            unlink(output->temporary);
}

static void discard_and_die(int signal_number)
{
    discard_all(NULL);
    raise(signal_number);
}

/* Leaves alone a signal that the command handles itself, or that was ignored when weft began. */
static void discard_on_signals(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGABRT, SIGTRAP};
    struct sigaction discard = {.sa_handler = discard_and_die, .sa_flags = SA_RESETHAND}, old;
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal[i], &discard, NULL);
}

/* `old` is the file that will be replaced, if there is one; the new one keeps its mode. */
static FILE *open_temporary(struct output *output, enum output_kind kind, const struct stat *old)
{
    output->target = g_strdup(output->name);
    if (old) {
        g_free(output->target);
        output->target = realpath(output->name, NULL);
        if (!output->target || access(output->target, W_OK) != 0)
            return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(output->target);
    g_autofree char *temporary = g_build_filename(folder, ".weft-XXXXXX", NULL);
    discard_on_signals();
    on_giving_up(RESCUE_OUTPUTS, discard_all, NULL);
    int mode = kind == OUTPUT_PRIVATE ? 0600 : old ? (int)old->st_mode & 0777 : 0666;
    int fd = g_mkstemp_full(temporary, O_RDWR | O_CLOEXEC, mode);
    if (fd < 0)
        return NULL;
    output->temporary = g_steal_pointer(&temporary);
    return fdopen(fd, "w");
}

struct output *output_open(const char *path, enum output_kind kind, GError **error)
{
    struct stat file;
    bool standard = is_standard(path) || strcmp(path, "/dev/stdout") == 0;
    bool exists = (standard ? fstat(STDOUT_FILENO, &file) : stat(path, &file)) == 0;
    if (exists && is_input(&file)) {
        fail(error, "%s is an input and would be overwritten; choose another name for -o", path);
        return NULL;
    }

    g_autoptr(Output) output = g_new0(struct output, 1);
    output->name = g_strdup(standard ? "standard output" : path);
    output->next = open_outputs;
    open_outputs = output;
    if (standard)
        output->stream = stdout;
    else if (exists && !S_ISREG(file.st_mode))
        output->stream = fopen(path, "we");
    else
        output->stream = open_temporary(output, kind, exists ? &file : NULL);

    if (!output->stream)
        fail_errno(error, errno, "write", path);
    else if (kind != OUTPUT_TEXT && isatty(fileno(output->stream)))
        fail(error, "this output is binary and would garble the terminal; name a file with -o");
    else
        return g_steal_pointer(&output);
    return NULL;
}

FILE *output_stream(struct output *output)
{
    return output->stream;
}

const char *output_add_suffix(struct output *output, const char *suffix)
{
    if (output->temporary) {
        g_autofree char *name = output->name;
        g_free(output->target);
        output->name = g_strconcat(name, suffix, NULL);
        output->target = g_strdup(output->name);
    }
    return output->name;
}

bool output_commit(struct output *output, GError **error)
{
    FILE *stream = g_steal_pointer(&output->stream);
    int earlier = ferror(stream) ? (errno ? errno : EIO) : 0;
    bool flushed = (stream == stdout ? fflush(stream) : fclose(stream)) == 0;
    if (!flushed || earlier)
        return fail_errno(error, flushed ? earlier : errno, "write", output->name);
    if (output->temporary && rename(output->temporary, output->target) != 0)
        return fail_errno(error, errno, "write", output->name);
    g_free(g_steal_pointer(&output->temporary));
    return true;
}

void output_free(struct output *output)
{
    if (!output)
        return;
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    struct output *_Atomic *link = &open_outputs;
    while (*link != output)
        link = &(*link)->next;
    *link = output->next;
    g_free(output->temporary);
    g_free(output->target);
    g_free(output->name);
    g_free(output);
}

void output_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
    putchar('\n');
    json_decref(value);
}

json_t *json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_known(int64_t value)
{
    return value < 0 ? json_null() : json_integer(value);
}
