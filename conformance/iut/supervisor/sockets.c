#include "sockets.h"

#include "passes.h"
#include "tracee.h"

#include <errno.h>
#include <netinet/in.h>

enum {
    /* Linux's default range. */
    FIRST_EPHEMERAL_PORT = 32768,
    EPHEMERAL_PORTS = 28232,
};

struct sockets {
    struct prng ports;
    struct prng faults;
    int error;
    bool is_on_receiving;
    double share;
    uint64_t failures;
};

/* Both families have the port in the same place. */
union socket_name {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

struct sockets *sockets_new(uint64_t seed)
{
    struct sockets *sockets = g_new0(struct sockets, 1);

    sockets->ports.state = seed;
    sockets->faults.state = prng_next(&sockets->ports);
    return sockets;
}

static int option_of(const struct descriptor *descriptor, int level, int name)
{
    int value = 0;

    getsockopt(descriptor->copy, level, name, &value, &(socklen_t){sizeof value});
    return value;
}

static bool uses_ports(const struct descriptor *descriptor)
{
    return descriptor->kind == DESCRIPTOR_IP_SOCKET &&
           option_of(descriptor, SOL_SOCKET, SO_TYPE) == SOCK_DGRAM;
}

/* Gives 0 or a negative errno. */
static int bind_to_any_port(struct sockets *sockets, const struct descriptor *descriptor,
                            union socket_name name, socklen_t size)
{
    for (unsigned i = 0; i < EPHEMERAL_PORTS; i++) {
        uint64_t port = FIRST_EPHEMERAL_PORT + prng_next(&sockets->ports) % EPHEMERAL_PORTS;

        name.four.sin_port = htons((uint16_t)port);
        if (bind(descriptor->copy, &name.any, size) == 0)
            return 0;
        if (errno != EADDRINUSE)
            break;
    }
    return -errno;
}

void sockets_choose_port(struct thread *thread, struct descriptor *descriptor)
{
    union socket_name name = {0};
    socklen_t size = sizeof name;

    if (!descriptor->has_port && uses_ports(descriptor) &&
        getsockname(descriptor->copy, &name.any, &size) == 0 && name.four.sin_port == 0)
        bind_to_any_port(thread->supervisor->sockets, descriptor, name, size);
    descriptor->has_port = true;
}

int64_t on_bind(struct thread *thread)
{
    const uint64_t *args = thread->call.args;
    const struct descriptor *descriptor = descriptors_find(thread->process, (int)args[0]);
    union socket_name name = {0};
    socklen_t size = (socklen_t)MIN((socklen_t)args[2], sizeof name);

    if (!descriptor || !uses_ports(descriptor) || !tracee_read(thread, args[1], &name, size) ||
        name.four.sin_port != 0)
        return CALL_PROCEEDS;
    return bind_to_any_port(thread->supervisor->sockets, descriptor, name, size);
}

int64_t on_connect(struct thread *thread)
{
    struct descriptor *descriptor = descriptors_find(thread->process, (int)thread->call.args[0]);
    sa_family_t family = AF_UNSPEC;

    tracee_read(thread, thread->call.args[1], &family, sizeof family);
    if (descriptor && family != AF_UNSPEC)
        sockets_choose_port(thread, descriptor);
    return CALL_PROCEEDS;
}

int64_t on_socket(struct thread *thread)
{
    int family = (int)thread->call.args[0];
    int type = (int)thread->call.args[1] & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
    int protocol = (int)thread->call.args[2];
    bool is_ip = family == AF_INET || family == AF_INET6;

    if (is_ip && type != SOCK_RAW && (protocol == IPPROTO_SCTP || protocol == IPPROTO_DCCP)) {
        thread->supervisor->refusal = "a transport of the kernel's, whose timers are real";
        return -EPROTONOSUPPORT;
    }
    if (is_ip || family == AF_UNIX || family == AF_NETLINK || family == AF_PACKET ||
        family == AF_ALG)
        return CALL_PROCEEDS;
    thread->supervisor->refusal = "a socket of a family that the network model does not carry";
    return -EAFNOSUPPORT;
}

/* Only such a socket is told of ICMP errors. */
static bool hears_of_errors(const struct descriptor *descriptor)
{
    union socket_name peer;

    return getpeername(descriptor->copy, &peer.any, &(socklen_t){sizeof peer}) == 0 ||
           option_of(descriptor, IPPROTO_IP, IP_RECVERR) ||
           option_of(descriptor, IPPROTO_IPV6, IPV6_RECVERR);
}

static bool could_fail(const struct sockets *sockets, const struct descriptor *descriptor,
                       uint64_t flags)
{
    if (sockets->error == EAGAIN)
        return flags & MSG_DONTWAIT || !descriptor_blocks(descriptor);
    if (sockets->error == ECONNREFUSED || sockets->is_on_receiving)
        return hears_of_errors(descriptor);
    return true;
}

bool sockets_may_fail(const struct sockets *sockets)
{
    return sockets->share > 0;
}

/* A program that waits with EPOLLET is woken only by a change. Setting the size of the buffer wakes
 * it as the room that follows a real EAGAIN would. The kernel doubles the size that it is given. */
static void announce_room(const struct descriptor *descriptor)
{
    int size = option_of(descriptor, SOL_SOCKET, SO_SNDBUF) / 2;

    setsockopt(descriptor->copy, SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
}

int sockets_injected_error(struct thread *thread, const struct descriptor *descriptor,
                           bool is_receiving, uint64_t flags)
{
    struct sockets *sockets = thread->supervisor->sockets;

    if (!sockets_may_fail(sockets) || descriptor->kind != DESCRIPTOR_IP_SOCKET ||
        sockets->is_on_receiving != is_receiving || !could_fail(sockets, descriptor, flags) ||
        prng_fraction(&sockets->faults) >= sockets->share)
        return 0;
    sockets->failures++;
    if (sockets->error == EAGAIN && !is_receiving)
        announce_room(descriptor);
    return sockets->error;
}

void supervisor_fail_sockets(struct supervisor *supervisor, int error, bool is_on_receiving,
                             double share)
{
    supervisor->sockets->error = error;
    supervisor->sockets->is_on_receiving = is_on_receiving;
    supervisor->sockets->share = share;
    passes_renew(supervisor);
}

uint64_t supervisor_socket_failures(const struct supervisor *supervisor)
{
    return supervisor->sockets->failures;
}
