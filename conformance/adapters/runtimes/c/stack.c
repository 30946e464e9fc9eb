/* REPLACE THIS FILE to test your own stack, and delete protocol.* and packet.*. It gives the
 * example protocol its sockets and its clock. */
#define _POSIX_C_SOURCE 200809L
#include "stack.h"

#include "protocol.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_PEERS = 256,
    MAX_DATAGRAM = 65535,
    RECEIVE_BATCH = 64,
    US_PER_S = 1000000,
    NS_PER_US = 1000,
};

const struct stack_description stack_description = {
    .name = "example in C",
    .max_message = MAX_MESSAGE,
    .max_peers = MAX_PEERS,
    .is_ipv4_only = false,
    .has_completions = true,
    .deadline_ms = DEADLINE / MILLISECOND,
    .idle_ms = 2 * DEADLINE / MILLISECOND,
    .rto_max_ms = MAX_RTO / MILLISECOND,
    .latency_ms = 5,
};

static struct protocol *protocol;
static int sockets[PATHS]; /* only the first, which has the service port, receives */
static int64_t opened_at;

static int64_t monotonic_time(void)
{
    struct timespec time;

    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * US_PER_S + time.tv_nsec / NS_PER_US;
}

static int64_t now(void)
{
    return monotonic_time() - opened_at;
}

static socklen_t size_of(const union address *address)
{
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

/* A datagram that the socket refuses is lost like any other. */
static void transmit(unsigned path, const union address *to, const uint8_t *data, size_t size)
{
    (void)sendto(sockets[path], data, size, 0, &to->any, size_of(to));
}

static uint64_t random_number(void)
{
    uint64_t number;

    if (getrandom(&number, sizeof number, 0) != sizeof number)
        abort();
    return number;
}

static void close_sockets(size_t count)
{
    int error = errno;

    for (size_t i = 0; i < count; i++)
        close(sockets[i]);
    errno = error;
}

bool stack_open(const union address *address, size_t mtu)
{
    static const struct protocol_host host = {transmit, random_number, adapter_received,
                                              adapter_completed};
    union address local = *address;

    if (mtu < MIN_MTU || mtu > MAX_DATAGRAM) {
        errno = EINVAL;
        return false;
    }
    for (size_t i = 0; i < PATHS; i++) {
        sockets[i] = socket(local.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK, 0);
        if (sockets[i] < 0 || bind(sockets[i], &local.any, size_of(&local)) < 0) {
            close_sockets(i + 1);
            return false;
        }
        local.v4.sin_port = 0; /* both families have the port in the same place */
    }
    opened_at = monotonic_time();
    protocol = protocol_new(&host, ntohs(address->v4.sin_port), mtu);
    return true;
}

void stack_close(void)
{
    protocol_free(protocol);
    close_sockets(PATHS);
}

bool stack_send(const union address *peer, uint64_t id, const uint8_t *data, size_t size)
{
    return protocol_send(protocol, peer, id, data, size, now());
}

int stack_descriptor(void)
{
    return sockets[0];
}

int64_t stack_timeout(void)
{
    int64_t deadline = protocol_deadline(protocol);

    if (deadline == NEVER)
        return -1;
    int64_t timeout = deadline - now();

    return timeout > 0 ? timeout : 0;
}

void stack_work(void)
{
    static uint8_t datagram[MAX_DATAGRAM];

    for (int i = 0; i < RECEIVE_BATCH; i++) {
        union address from;
        socklen_t from_size = sizeof from;
        ssize_t size = recvfrom(sockets[0], datagram, sizeof datagram, 0, &from.any, &from_size);

        /* An error of a UDP socket passes, and the next call may succeed. */
        if (size < 0)
            break;
        protocol_on_datagram(protocol, &from, datagram, (size_t)size, now());
    }
    protocol_on_timer(protocol, now());
}
