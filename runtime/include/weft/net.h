/* Sockets, pipes and other descriptors whose waits park the goroutine and not its thread.
 *
 * A call that takes a context may park. Besides the system's errors it returns the context's status
 * once that has ended, WEFT_TIMED_OUT once the descriptor's deadline has passed, and WEFT_CLOSED
 * once it has been closed. None of them raises SIGPIPE. Any number of goroutines may use one
 * descriptor at once. */
#ifndef WEFT_NET_H
#define WEFT_NET_H

#include <weft/context.h>

/* Names one descriptor from its opening to its close, and never a later one with the same number.
 * Copy it freely. A zeroed one is closed. */
typedef struct weft_fd {
    uint64_t id;
} weft_fd;

enum { WEFT_READ = 1, WEFT_WRITE = 2 };

/* Takes over the system's descriptor `number`, and makes it non-blocking, which its duplicates will
 * also see. A file that cannot be polled works too, as a blocking call that nothing interrupts.
 *
 * Returns WEFT_WRONG_STATE if it was taken over already. On failure it is still the caller's. */
WEFT_API weft_status weft_fd_adopt(int number, weft_fd *fd);

/* Makes a pipe. Like every descriptor that is made here, its ends are closed by exec. */
WEFT_API weft_status weft_pipe(weft_fd *read_end, weft_fd *write_end);

/* Wakes the calls that wait on `fd`, parks until they have let go of it, and closes it. A second
 * close returns WEFT_CLOSED, and is harmless. */
WEFT_API weft_status weft_close(weft_fd fd);

/* The system's number, for calls such as setsockopt and shutdown; -1 if it is closed. */
WEFT_API int weft_fd_number(weft_fd fd);

/* Sets the deadline of WEFT_READ, WEFT_WRITE or both, on the clock of weft_now, for waiting calls
 * too. Accepting counts as reading. WEFT_NO_DEADLINE removes it. */
WEFT_API weft_status weft_fd_set_deadline(weft_fd fd, int directions, int64_t when);

/* Parks until poll would report WEFT_READ or WEFT_WRITE, an error or a hang-up: for a library that
 * makes its own system calls. */
WEFT_API weft_status weft_fd_wait(weft_context *context, weft_fd fd, int direction);

/* Reads at least one byte of a stream, or one datagram; or fills all of `buffer`. `*count` is set
 * whatever the outcome, and may be null for weft_read_full. The end of a stream is WEFT_EOF. */
WEFT_API weft_status weft_read(weft_context *context, weft_fd fd, void *buffer, size_t size,
                               size_t *count);
WEFT_API weft_status weft_read_full(weft_context *context, weft_fd fd, void *buffer, size_t size,
                                    size_t *count);

/* Writes all of `data`, with no other goroutine's write in the middle. `*count`, which may be null,
 * says how much went out before a failure. */
WEFT_API weft_status weft_write(weft_context *context, weft_fd fd, const void *data, size_t size,
                                size_t *count);

/* A `network` is "tcp", "udp", one of those followed by 4 or 6, "unix", "unixgram" or "unixpacket".
 * An `address` is "host:port", "[IPv6]:port" or ":port"; or a path, or "@name" for an abstract
 * socket. A malformed one is WEFT_INVALID. Names are looked up by getaddrinfo, with no P held, and
 * that can give WEFT_UNKNOWN_HOST or WEFT_LOOKUP_FAILED. */

/* Makes a listener, or for datagrams a bound socket. No host means every interface, and port 0 any
 * free one. Closing it removes the socket's file. May park. */
WEFT_API weft_status weft_listen(const char *network, const char *address, weft_fd *listener);
WEFT_API weft_status weft_accept(weft_context *context, weft_fd listener, weft_fd *connection);

/* Connects to each address of the host in turn, giving each a share of the time to the context's
 * deadline. Returns the first one's failure if all fail. */
WEFT_API weft_status weft_dial(weft_context *context, const char *network, const char *address,
                               weft_fd *connection);

/* A struct sockaddr_storage, and how many of its bytes are in use. */
typedef struct weft_address {
    uint64_t storage[16];
    uint32_t size;
} weft_address;

/* Stores up to `capacity` addresses, the best first, and sets `*count`. */
WEFT_API weft_status weft_resolve(weft_context *context, const char *network, const char *address,
                                  weft_address *addresses, size_t capacity, size_t *count);

WEFT_API weft_status weft_local_address(weft_fd fd, weft_address *address);
WEFT_API weft_status weft_peer_address(weft_fd fd, weft_address *address);

/* Writes `address` as weft_dial takes it, and returns `text`. */
enum { WEFT_ADDRESS_TEXT_SIZE = 112 };
WEFT_API char *weft_address_text(const weft_address *address, char text[WEFT_ADDRESS_TEXT_SIZE]);

/* One datagram. If it does not fit, the rest of it is lost and the result is EMSGSIZE, as it is for
 * weft_read. `from` may be null. */
WEFT_API weft_status weft_read_from(weft_context *context, weft_fd fd, void *buffer, size_t size,
                                    size_t *count, weft_address *from);
WEFT_API weft_status weft_write_to(weft_context *context, weft_fd fd, const void *data, size_t size,
                                   const weft_address *to);

#endif
