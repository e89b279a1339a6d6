#include "runtime/netpoll/address.h"

#include "runtime/context/shares.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <weft.h>

_Static_assert(sizeof(((weft_address *)0)->storage) == sizeof(struct sockaddr_storage),
               "an address holds any that the system has");

/* Each look-up under way costs a thread, also after its caller has given up. */
enum { MAX_LOOKUPS = 256, MAX_PORT = 65535 };

static const struct network {
    const char *name;
    int family, type;
} networks[] = {
    {"tcp", AF_UNSPEC, SOCK_STREAM},         {"udp", AF_UNSPEC, SOCK_DGRAM},
    {"tcp4", AF_INET, SOCK_STREAM},          {"udp4", AF_INET, SOCK_DGRAM},
    {"tcp6", AF_INET6, SOCK_STREAM},         {"udp6", AF_INET6, SOCK_DGRAM},
    {"unix", AF_UNIX, SOCK_STREAM},          {"unixgram", AF_UNIX, SOCK_DGRAM},
    {"unixpacket", AF_UNIX, SOCK_SEQPACKET},
};

struct query {
    char host[256], port[NI_MAXSERV];
    struct addrinfo hints;
};

/* Shared by the caller and the goroutine that asks, since either may be the last to leave. */
struct lookup {
    _Atomic size_t shares;
    struct query query;
    weft_chan *answered;
    weft_status status;
    struct endpoints endpoints;
};

static weft_once lookups_once;
static weft_semaphore *lookups;

static weft_status resolve_path(const char *path, struct endpoints *endpoints)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (!length || length >= sizeof name.sun_path)
        return length ? ENAMETOOLONG : WEFT_INVALID;
    bool abstract = path[0] == '@';
    memcpy(name.sun_path + abstract, path + abstract, length - abstract);
    weft_address *address = &endpoints->addresses[endpoints->count++];
    memcpy(address->storage, &name, sizeof name);
    address->size = offsetof(struct sockaddr_un, sun_path) + length + !abstract;
    return WEFT_OK;
}

static bool split(const char *address, struct query *query)
{
    const char *colon = strrchr(address, ':');
    if (!colon)
        return false;
    size_t length = colon - address;
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    if (bracketed)
        address++, length -= 2;
    const char *port = colon + 1;
    if (length >= sizeof query->host || strcspn(address, bracketed ? "[]" : "[]:/ ") < length ||
        !*port || strlen(port) >= sizeof query->port)
        return false;
    memcpy(query->host, address, length);
    memcpy(query->port, port, strlen(port));
    char *end;
    unsigned long number = strtoul(port, &end, 10);
    return *end || number <= MAX_PORT; /* getaddrinfo would wrap it round */
}

static weft_status ask(const struct query *query, int flags, struct endpoints *endpoints)
{
    struct addrinfo hints = query->hints, *answers;
    hints.ai_flags |= flags;
    switch (getaddrinfo(query->host[0] ? query->host : NULL, query->port, &hints, &answers)) {
    case 0:
        break;
    case EAI_NONAME:
    case EAI_NODATA:
    case EAI_ADDRFAMILY:
        return WEFT_UNKNOWN_HOST;
    case EAI_SERVICE:
        return WEFT_INVALID;
    case EAI_MEMORY:
        return WEFT_NO_MEMORY;
    case EAI_SYSTEM:
        return errno ? errno : WEFT_LOOKUP_FAILED;
    default:
        return WEFT_LOOKUP_FAILED;
    }
    for (struct addrinfo *a = answers; a && endpoints->count < MAX_ADDRESSES; a = a->ai_next) {
        weft_address *address = &endpoints->addresses[endpoints->count++];
        memcpy(address->storage, a->ai_addr, address->size = a->ai_addrlen);
    }
    freeaddrinfo(answers);
    return WEFT_OK;
}

static void leave_lookup(struct lookup *lookup)
{
    if (share_drop(&lookup->shares)) {
        weft_chan_free(lookup->answered);
        free(lookup);
    }
}

static void look_up(void *arg)
{
    struct lookup *lookup = arg;
    lookup->status = ask(&lookup->query, 0, &lookup->endpoints);
    weft_semaphore_release(lookups, 1);
    weft_chan_close(lookup->answered);
    leave_lookup(lookup);
}

static void make_lookups(void *unused)
{
    (void)unused;
    lookups = weft_semaphore_make(MAX_LOOKUPS);
}

static weft_status start_lookup(weft_context *context, struct lookup *lookup)
{
    weft_once_do(&lookups_once, make_lookups, NULL);
    if (!lookups || !(lookup->answered = weft_chan_make(0, 0)))
        return WEFT_NO_MEMORY;
    weft_status status = weft_semaphore_acquire(context, lookups, 1);
    if (status != WEFT_OK)
        return status;
    lookup->shares = 2;
    if ((status = weft_go(look_up, lookup)) != WEFT_OK) {
        lookup->shares = 1;
        weft_semaphore_release(lookups, 1);
    }
    return status;
}

/* getaddrinfo cannot be interrupted, so it runs in a goroutine that the caller can walk away from.
 */
static weft_status ask_until_done(weft_context *context, const struct query *query,
                                  struct endpoints *endpoints)
{
    struct lookup *lookup = malloc(sizeof *lookup);
    if (!lookup)
        return WEFT_NO_MEMORY;
    *lookup = (struct lookup){.shares = 1, .query = *query, .endpoints = *endpoints};
    weft_status status = start_lookup(context, lookup);
    weft_case cases[] = {{.ch = lookup->answered}, {.ch = weft_context_done(context)}};
    if (status == WEFT_OK && weft_select(cases, COUNT_OF(cases)) == 0) {
        status = lookup->status;
        *endpoints = lookup->endpoints;
    } else if (status == WEFT_OK) {
        status = weft_context_status(context);
    }
    leave_lookup(lookup);
    return status;
}

weft_status address_resolve(weft_context *context, const char *network, const char *address,
                            bool to_listen, struct endpoints *endpoints)
{
    const struct network *known = networks;
    while (strcmp(known->name, network) != 0)
        if (++known == networks + COUNT_OF(networks))
            return WEFT_INVALID;
    *endpoints = (struct endpoints){.type = known->type, .either_family = !known->family};
    if (known->family == AF_UNIX)
        return resolve_path(address, endpoints);

    struct query query = {.hints = {.ai_flags = to_listen ? AI_PASSIVE : 0,
                                    .ai_family = known->family,
                                    .ai_socktype = known->type}};
    if (!split(address, &query))
        return WEFT_INVALID;
    endpoints->no_host = !query.host[0];
    weft_status status = ask(&query, AI_NUMERICHOST, endpoints);
    if (status != WEFT_UNKNOWN_HOST)
        return status;
    return context ? ask_until_done(context, &query, endpoints) : ask(&query, 0, endpoints);
}

weft_status weft_resolve(weft_context *context, const char *network, const char *address,
                         weft_address *addresses, size_t capacity, size_t *count)
{
    struct endpoints found;
    weft_status status = address_resolve(context, network, address, false, &found);
    for (*count = 0; status == WEFT_OK && *count < found.count && *count < capacity; ++*count)
        addresses[*count] = found.addresses[*count];
    return status;
}

static void write_path(const weft_address *address, char text[WEFT_ADDRESS_TEXT_SIZE])
{
    size_t offset = offsetof(struct sockaddr_un, sun_path);
    const char *path = (const char *)address->storage + offset;
    int length = (int)address->size - (int)offset, abstract = !path[0];
    if (length > 0)
        snprintf(text, WEFT_ADDRESS_TEXT_SIZE, "%s%.*s", abstract ? "@" : "", length - abstract,
                 path + abstract);
}

char *weft_address_text(const weft_address *address, char text[WEFT_ADDRESS_TEXT_SIZE])
{
    char host[64], port[8];
    int family = address_family(address);
    text[0] = '\0';
    if (family == AF_UNIX)
        write_path(address, text);
    else if (getnameinfo((const struct sockaddr *)address->storage, address->size, host,
                         sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        snprintf(text, WEFT_ADDRESS_TEXT_SIZE, family == AF_INET6 ? "[%s]:%s" : "%s:%s", host,
                 port);
    return text;
}
