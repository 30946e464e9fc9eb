#include "plain.h"

#include "core/message.h"
#include "sockaddr.h"

#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    IPV4_ID_AT = 4,
    IPV4_ID_END = 6,
    NO_PROTOCOL = 256,
    SEND_BUFFER_SIZE = 4 << 20,
};

#define ANCILLARY(name) ((uint32_t)(SKF_AD_OFF + (name)))

/* A jump counts the instructions that it skips. */
static int attach_filter(int socket, const struct options *options)
{
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ANCILLARY(SKF_AD_PKTTYPE)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, PACKET_OUTGOING, 0, 13),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ANCILLARY(SKF_AD_PROTOCOL)),
        /* These put the header's size in X, and the protocol in A. */
        BPF_JUMP(BPF_JMP | BPF_JEQ, ETH_P_IP, 0, 3),
        BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 9),
        BPF_STMT(BPF_JMP | BPF_JA, 3),
        BPF_JUMP(BPF_JMP | BPF_JEQ, ETH_P_IPV6, 0, 7),
        BPF_STMT(BPF_LDX | BPF_IMM, IPV6_HEADER),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 6),
        /* It takes TCP, and with --udp any UDP but the tunnel's own. */
        BPF_JUMP(BPF_JMP | BPF_JEQ, IP_TCP, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, options->mode & MODE_UDP ? IP_UDP : NO_PROTOCOL, 0, 3),
        BPF_STMT(BPF_LD | BPF_H | BPF_IND, 2),
        BPF_JUMP(BPF_JMP | BPF_JEQ, options->port, 1, 0),
        BPF_STMT(BPF_RET, IPV6_HEADER),
        BPF_STMT(BPF_RET, 0),
    };
    const struct sock_fprog filter = {sizeof program / sizeof *program, program};

    return setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
}

/* To the routing rules its packets are neither TCP nor UDP, so they do not come back. */
static int open_raw(int family)
{
    const int size = SEND_BUFFER_SIZE;
    int raw = socket(family, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_RAW);

    if (raw >= 0)
        (void)setsockopt(raw, SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    return raw;
}

void plain_open(struct plain *plain, const struct options *options)
{
    const struct sockaddr_ll name = {AF_PACKET, htons(ETH_P_ALL),
                                     .sll_ifindex = (int)options->interface_index};

    plain->raw_ipv6 = open_raw(AF_INET6);
    plain->raw_ipv4 = open_raw(AF_INET);
    plain->sampler = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (plain->raw_ipv4 < 0 || plain->sampler < 0)
        err(EXIT_FAILURE, "cannot open a raw socket%s",
            errno == EPERM ? ", which needs CAP_NET_RAW" : "");
    if (attach_filter(plain->sampler, options) != 0 ||
        bind(plain->sampler, (const struct sockaddr *)&name, sizeof name) != 0)
        err(EXIT_FAILURE, "cannot watch %s", options->interface);
}

bool plain_sample(const struct plain *plain, struct ip_packet *packet)
{
    uint8_t start[IPV6_HEADER];
    ssize_t size = recv(plain->sampler, start, sizeof start, 0);

    return size > 0 && ip_read_addresses(start, (size_t)size, packet);
}

/* The host also sends its multicast chatter to the TUN device, and that is for no one. */
void plain_send(const struct plain *plain, const uint8_t *packet, size_t size)
{
    struct ip_packet parsed;
    union srd_sockaddr name;

    if (!ip_read_addresses(packet, size, &parsed) ||
        !address_is_global_unicast(&parsed.destination))
        return;
    uint8_t start[IPV4_ID_END];
    struct iovec parts[] = {{start, sizeof start},
                            {(void *)(packet + sizeof start), size - sizeof start}};
    const struct msghdr message = {.msg_name = &name,
                                   .msg_namelen = srd_sockaddr_from(&parsed.destination, &name),
                                   .msg_iov = parts,
                                   .msg_iovlen = 2};
    bool is_ipv4 = ip_is_version_4(packet);

    memcpy(start, packet, sizeof start);
    /* The kernel would replace an identification of 0, with another in each fragment of a datagram.
     */
    if (is_ipv4 && start[IPV4_ID_AT] == 0 && start[IPV4_ID_AT + 1] == 0)
        start[IPV4_ID_AT] = 0x80;
    (void)sendmsg(is_ipv4 ? plain->raw_ipv4 : plain->raw_ipv6, &message, 0);
}
