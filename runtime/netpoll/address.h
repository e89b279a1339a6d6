/* From the text of a network and an address to what the system's calls take. */
#pragma once

#include <sys/socket.h>
#include <weft/net.h>

enum { MAX_ADDRESSES = 16 };

struct endpoints {
    int type;           /* SOCK_STREAM and the like */
    bool either_family; /* the network names neither IPv4 nor IPv6 */
    bool no_host;
    size_t count;
    weft_address addresses[MAX_ADDRESSES];
};

/* Finds at least one address, or fails. With no host they are every interface if `to_listen`, and
 * otherwise loopback. May park. */
weft_status address_resolve(weft_context *context, const char *network, const char *address,
                            bool to_listen, struct endpoints *endpoints);

static inline int address_family(const weft_address *address)
{
    sa_family_t family;
    __builtin_memcpy(&family, address->storage, sizeof family);
    return family;
}
