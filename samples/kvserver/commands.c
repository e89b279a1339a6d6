#include "commands.h"

#include "store.h"
#include "workers.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char not_integer[] = "ERR value is not an integer or out of range";

struct call {
    const struct command *command;
    const struct slice *args; /* after the command's name */
    size_t count;
    struct buffer *out;
    struct place place; /* for a command that is ON_KEY */
    void *value;        /* that key's, or null */
};

enum flags {
    ON_KEY = 1, /* it runs with its first argument locked, which is absent or of its `kind` */
    ANY_KIND = 2,
    CREATES = 4, /* an absent key becomes an empty collection */
    PAIRS = 8,   /* any arguments past the fewest come in twos */
    SLOW = 16,   /* a worker runs it */
};

struct command {
    struct slice name;
    void (*run)(struct call *call);
    size_t fewest, most; /* arguments */
    int flags;
    enum kind kind;
    int64_t variant; /* for a function that serves several commands */
};

static void ping(struct call *call)
{
    if (call->count)
        reply_string(call->out, call->args[0]);
    else
        reply_status(call->out, "PONG");
}

/* Clients ask these as they connect. */
static void describe_commands(struct call *call)
{
    reply_array(call->out, 0);
}

static void config(struct call *call)
{
    bool save = slice_is(call->args[1], "save"), log = slice_is(call->args[1], "appendonly");
    if (!slice_is(call->args[0], "get")) {
        reply_error(call->out, "ERR the configuration cannot be changed");
    } else if (save || log) {
        reply_array(call->out, 2);
        reply_string(call->out, call->args[1]);
        reply_string(call->out, save ? SLICE("") : SLICE("no"));
    } else {
        reply_array(call->out, 0);
    }
}

static void info(struct call *call)
{
    char text[128];
    int length = snprintf(text, sizeof text, "# Server\r\ngoroutines:%zu\r\nprocs:%d\r\n",
                          weft_goroutine_count(), weft_maxprocs(0));
    reply_string(call->out, (struct slice){text, length});
}

static void dbsize(struct call *call)
{
    reply_integer(call->out, (int64_t)store_count());
}

static void flush(struct call *call)
{
    store_clear();
    reply_status(call->out, "OK");
}

static void reply_range(struct call *call, const struct collection *list, size_t from, size_t end)
{
    reply_array(call->out, end - from);
    for (size_t i = from; i < end; i++)
        reply_string(call->out, string_slice(list_at(list, i)));
}

static void keys(struct call *call)
{
    struct collection *found = collection_make();
    store_find_keys(string_make(call->args[0])->bytes, found);
    reply_range(call, found, 0, found->length);
}

/* The variant says whether to delete them too. */
static void count_keys(struct call *call)
{
    int64_t found = 0;
    for (size_t i = 0; i < call->count; i++) {
        struct place place = store_lock(call->args[i]);
        found += place.entry != NULL;
        if (call->command->variant)
            store_delete(&place);
        store_unlock(&place);
    }
    reply_integer(call->out, found);
}

/* A count of `unit` nanoseconds from now, as a time. */
static bool parse_expiry(struct slice text, int64_t unit, int64_t *when)
{
    return slice_to_integer(text, when) && !__builtin_mul_overflow(*when, unit, when) &&
           !__builtin_add_overflow(*when, weft_now(), when);
}

static void expire(struct call *call)
{
    int64_t when;
    if (!parse_expiry(call->args[1], call->command->variant, &when)) {
        reply_error(call->out, not_integer);
        return;
    }
    if (call->value)
        call->place.entry->expires_at = when > 0 ? when : 1;
    reply_integer(call->out, call->value != NULL);
}

static void ttl(struct call *call)
{
    int64_t unit = call->command->variant, when = call->value ? call->place.entry->expires_at : 0;
    reply_integer(call->out, when ? (when - weft_now() + unit / 2) / unit : call->value ? -1 : -2);
}

static void get(struct call *call)
{
    reply_string(call->out, string_slice(call->value));
}

static void set(struct call *call)
{
    int64_t expires_at = 0;
    bool allowed = true;
    for (size_t i = 2; i < call->count; i++) {
        struct slice option = call->args[i];
        int64_t unit = slice_is(option, "ex")   ? WEFT_SECOND
                       : slice_is(option, "px") ? WEFT_MILLISECOND
                                                : 0;
        if (slice_is(option, "nx") || slice_is(option, "xx")) {
            allowed &= slice_is(option, "nx") == !call->value;
        } else if (!unit || ++i == call->count || !parse_expiry(call->args[i], unit, &expires_at)) {
            reply_error(call->out, "ERR syntax error");
            return;
        }
    }
    if (!allowed) {
        reply_string(call->out, string_slice(NULL));
        return;
    }
    store_put(&call->place, KIND_STRING, string_make(call->args[1]));
    call->place.entry->expires_at = expires_at;
    reply_status(call->out, "OK");
}

static void mget(struct call *call)
{
    reply_array(call->out, call->count);
    for (size_t i = 0; i < call->count; i++) {
        struct place place = store_lock(call->args[i]);
        bool found = place.entry && place.entry->kind == KIND_STRING;
        const struct string *value = found ? place.entry->value.ptr : NULL;
        store_unlock(&place);
        reply_string(call->out, string_slice(value));
    }
}

static void mset(struct call *call)
{
    for (size_t i = 0; i < call->count; i += 2) {
        struct string *value = string_make(call->args[i + 1]);
        struct place place = store_lock(call->args[i]);
        store_put(&place, KIND_STRING, value);
        store_unlock(&place);
    }
    reply_status(call->out, "OK");
}

/* The variant is the sign. */
static void increment(struct call *call)
{
    int64_t value = 0, step = 1;
    if ((call->value && !slice_to_integer(string_slice(call->value), &value)) ||
        (call->count > 1 && !slice_to_integer(call->args[1], &step)) ||
        __builtin_mul_overflow(step, call->command->variant, &step) ||
        __builtin_add_overflow(value, step, &value)) {
        reply_error(call->out, not_integer);
        return;
    }
    char text[24];
    struct slice digits = {text, snprintf(text, sizeof text, "%" PRId64, value)};
    if (call->value) /* it keeps its expiry */
        WEFT_STORE(call->place.entry->value, string_make(digits));
    else
        store_put(&call->place, KIND_STRING, string_make(digits));
    reply_integer(call->out, value);
}

static size_t size_of(const struct collection *collection)
{
    return !collection ? 0 : collection->count ? collection->count : collection->length;
}

static void count_items(struct call *call)
{
    reply_integer(call->out, (int64_t)size_of(call->value));
}

/* For these two the variant says whether at the front. */
static void push(struct call *call)
{
    for (size_t i = 1; i < call->count; i++)
        list_push(call->value, string_make(call->args[i]), call->command->variant);
    count_items(call);
}

static void pop(struct call *call)
{
    reply_string(call->out,
                 string_slice(call->value ? list_pop(call->value, call->command->variant) : NULL));
}

static void lrange(struct call *call)
{
    int64_t first, last, length = (int64_t)size_of(call->value);
    if (!slice_to_integer(call->args[1], &first) || !slice_to_integer(call->args[2], &last)) {
        reply_error(call->out, not_integer);
        return;
    }
    first = first >= 0 ? first : first < -length ? 0 : first + length;
    int64_t end = last < 0 ? last + length + 1 : last < length ? last + 1 : length;
    reply_range(call, call->value, first, end > first ? end : first);
}

static void add_members(struct call *call)
{
    bool has_values = call->command->kind == KIND_HASH;
    size_t before = size_of(call->value);
    for (size_t i = 1; i < call->count; i += 1 + has_values) {
        uint64_t hash = hash_of(call->args[i]);
        struct entry *entry = table_find(call->value, call->args[i], hash);
        entry = entry ? entry : table_add(call->value, call->args[i], hash);
        if (has_values)
            WEFT_STORE(entry->value, string_make(call->args[i + 1]));
    }
    reply_integer(call->out, (int64_t)(size_of(call->value) - before));
}

static void find_member(struct call *call)
{
    const struct entry *entry =
        call->value ? table_find(call->value, call->args[1], hash_of(call->args[1])) : NULL;
    if (call->command->kind == KIND_HASH)
        reply_string(call->out, string_slice(entry ? entry->value.ptr : NULL));
    else
        reply_integer(call->out, entry != NULL);
}

static void spop(struct call *call)
{
    struct entry *entry = NULL;
    while (call->value && !entry)
        entry = table_rove(call->value);
    if (entry)
        table_remove(call->value, entry);
    reply_string(call->out, string_slice(entry ? entry->key.ptr : NULL));
}

static bool parse_score(struct slice text, double *score)
{
    char *end, *start = string_make(text)->bytes;
    *score = strtod(start, &end);
    return text.length && end == start + text.length && !isnan(*score);
}

static void zadd(struct call *call)
{
    double score;
    for (size_t i = 1; i < call->count; i += 2) {
        if (!parse_score(call->args[i], &score)) {
            reply_error(call->out, "ERR value is not a valid float");
            return;
        }
    }
    int64_t added = 0;
    for (size_t i = 1; i < call->count && parse_score(call->args[i], &score); i += 2)
        added += ranking_set(call->value, call->args[i + 1], score);
    reply_integer(call->out, added);
}

static void zpopmin(struct call *call)
{
    reply_array(call->out, call->value ? 2 : 0);
    if (call->value) {
        const struct entry *entry = ranking_pop(call->value);
        char text[32];
        reply_string(call->out, string_slice(entry->key.ptr));
        reply_string(call->out,
                     (struct slice){text, snprintf(text, sizeof text, "%.17g", entry->score)});
    }
}

#define NAME(literal)                \
    {                                \
        literal, sizeof(literal) - 1 \
    }
#define MANY SIZE_MAX

static const struct command commands[] = {
    {NAME("get"), get, 1, 1, ON_KEY, KIND_STRING, 0},
    {NAME("set"), set, 2, MANY, ON_KEY | ANY_KIND, KIND_STRING, 0},
    {NAME("incr"), increment, 1, 1, ON_KEY, KIND_STRING, 1},
    {NAME("decr"), increment, 1, 1, ON_KEY, KIND_STRING, -1},
    {NAME("incrby"), increment, 2, 2, ON_KEY, KIND_STRING, 1},
    {NAME("decrby"), increment, 2, 2, ON_KEY, KIND_STRING, -1},
    {NAME("mget"), mget, 1, MANY, 0, 0, 0},
    {NAME("mset"), mset, 2, MANY, PAIRS, 0, 0},
    {NAME("del"), count_keys, 1, MANY, 0, 0, true},
    {NAME("exists"), count_keys, 1, MANY, 0, 0, false},
    {NAME("expire"), expire, 2, 2, ON_KEY | ANY_KIND, 0, WEFT_SECOND},
    {NAME("pexpire"), expire, 2, 2, ON_KEY | ANY_KIND, 0, WEFT_MILLISECOND},
    {NAME("ttl"), ttl, 1, 1, ON_KEY | ANY_KIND, 0, WEFT_SECOND},
    {NAME("pttl"), ttl, 1, 1, ON_KEY | ANY_KIND, 0, WEFT_MILLISECOND},
    {NAME("lpush"), push, 2, MANY, ON_KEY | CREATES, KIND_LIST, true},
    {NAME("rpush"), push, 2, MANY, ON_KEY | CREATES, KIND_LIST, false},
    {NAME("lpop"), pop, 1, 1, ON_KEY, KIND_LIST, true},
    {NAME("rpop"), pop, 1, 1, ON_KEY, KIND_LIST, false},
    {NAME("llen"), count_items, 1, 1, ON_KEY, KIND_LIST, 0},
    {NAME("lrange"), lrange, 3, 3, ON_KEY, KIND_LIST, 0},
    {NAME("sadd"), add_members, 2, MANY, ON_KEY | CREATES, KIND_SET, 0},
    {NAME("sismember"), find_member, 2, 2, ON_KEY, KIND_SET, 0},
    {NAME("scard"), count_items, 1, 1, ON_KEY, KIND_SET, 0},
    {NAME("spop"), spop, 1, 1, ON_KEY, KIND_SET, 0},
    {NAME("hset"), add_members, 3, MANY, ON_KEY | CREATES | PAIRS, KIND_HASH, 0},
    {NAME("hget"), find_member, 2, 2, ON_KEY, KIND_HASH, 0},
    {NAME("hlen"), count_items, 1, 1, ON_KEY, KIND_HASH, 0},
    {NAME("zadd"), zadd, 3, MANY, ON_KEY | CREATES | PAIRS, KIND_RANKING, 0},
    {NAME("zcard"), count_items, 1, 1, ON_KEY, KIND_RANKING, 0},
    {NAME("zpopmin"), zpopmin, 1, 1, ON_KEY, KIND_RANKING, 0},
    {NAME("ping"), ping, 0, 1, 0, 0, 0},
    {NAME("echo"), ping, 1, 1, 0, 0, 0},
    {NAME("dbsize"), dbsize, 0, 0, 0, 0, 0},
    {NAME("keys"), keys, 1, 1, SLOW, 0, 0},
    {NAME("flushall"), flush, 0, 1, SLOW, 0, 0},
    {NAME("flushdb"), flush, 0, 1, SLOW, 0, 0},
    {NAME("info"), info, 0, MANY, 0, 0, 0},
    {NAME("config"), config, 2, MANY, 0, 0, 0},
    {NAME("command"), describe_commands, 0, MANY, 0, 0, 0},
};

static void run_on_key(struct call *call)
{
    const struct command *command = call->command;
    struct place *place = &call->place;
    *place = store_lock(call->args[0]);
    if (!place->entry && command->flags & CREATES)
        store_put(place, command->kind, collection_make());
    if (place->entry && place->entry->kind != command->kind && !(command->flags & ANY_KIND)) {
        reply_error(call->out, "WRONGTYPE the key holds another kind of value");
    } else {
        call->value = place->entry ? place->entry->value.ptr : NULL;
        command->run(call);
        if (command->kind != KIND_STRING && !size_of(call->value))
            store_delete(place);
    }
    store_unlock(place);
}

static void run_as_job(void *arg)
{
    struct call *call = arg;
    call->command->run(call);
}

static const struct command *find_command(struct slice name)
{
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (commands[i].name.length == name.length && slice_is(name, commands[i].name.bytes))
            return &commands[i];
    return NULL;
}

void command_run(const struct slice *words, size_t count, struct buffer *out)
{
    const struct command *command = find_command(words[0]);
    struct call call = {.command = command, .args = words + 1, .count = count - 1, .out = out};
    if (!command)
        reply_error(out, "ERR unknown command");
    else if (call.count < command->fewest || call.count > command->most ||
             (command->flags & PAIRS && (call.count - command->fewest) % 2))
        reply_error(out, "ERR wrong number of arguments");
    else if (command->flags & ON_KEY)
        run_on_key(&call);
    else if (command->flags & SLOW)
        workers_run(run_as_job, &call);
    else
        command->run(&call);
}
