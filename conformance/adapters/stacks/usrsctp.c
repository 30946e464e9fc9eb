/* srd-usrsctp-iut: SCTP's unordered messages over UDP, without usrsctp's threads.
 *
 * One socket serves all peers, and sets associations up by itself. The timers are those that the
 * test asks for, Nagle's algorithm and delayed SACKs are off, and messages are interleaved. A host
 * has one address, so multi-homing has nothing to work with. */
#include "stack.h"

#include <errno.h>
#include <stdlib.h>
#include <usrsctp.h>

enum {
    SCTP_PORT = 5000,
    HEADERS = 40, /* IP's, UDP's and SCTP's common one */
    BUFFER = 4 * STACK_MAX_MESSAGE,
    STREAMS = 256,
    RTO_MIN_SHARE = 10,
    /* What usrsctp.h lacks. */
    INTERLEAVING_SUPPORTED = 0x1206,
};

static int udp;
static struct socket *sctp;
static int64_t ticked_at;

static int on_output(void *peer, void *packet, size_t size, uint8_t tos, uint8_t dont_fragment)
{
    const struct sockaddr_in *to = &((struct stack_peer *)peer)->address;

    (void)tos;
    (void)dont_fragment;
    return sendto(udp, packet, size, 0, (const struct sockaddr *)to, sizeof *to) < 0 ? errno : 0;
}

/* usrsctp knows a peer by a pointer, which also has to be one of its own addresses. */
static struct stack_peer *registered(struct stack_peer *peer)
{
    if (peer && !peer->own) {
        peer->own = peer;
        usrsctp_register_address(peer);
    }
    return peer;
}

static void on_notification(struct stack_peer *peer, const union sctp_notification *notification)
{
    uint16_t state = notification->sn_assoc_change.sac_state;

    if (notification->sn_header.sn_type == SCTP_SENDER_DRY_EVENT)
        stack_notify(SRDLAB_DRAINED, peer);
    else if (notification->sn_header.sn_type == SCTP_ASSOC_CHANGE && state != SCTP_COMM_UP)
        stack_notify(SRDLAB_LOST, peer);
}

static int on_input(struct socket *socket, union sctp_sockstore from, void *data, size_t size,
                    struct sctp_rcvinfo info, int flags, void *unused)
{
    struct stack_peer *peer = from.sconn.sconn_addr;

    (void)socket;
    (void)info;
    (void)unused;
    if (data && peer && flags & MSG_NOTIFICATION)
        on_notification(peer, data);
    else if (data && peer)
        stack_received(&peer->address, data, size);
    free(data);
    return 1;
}

#define SET(level, option, ...) \
    (usrsctp_setsockopt(sctp, level, option, &__VA_ARGS__, sizeof __VA_ARGS__) == 0)

static bool set_options(const struct srdlab_request *configure)
{
    uint32_t rto_max = (uint32_t)(configure->timers.rto_max / MILLISECOND);
    /* Its back-off takes four tries to reach the ceiling. */
    uint16_t tries = (uint16_t)(configure->timers.deadline / configure->timers.rto_max + 4);

    return SET(SOL_SOCKET, SO_SNDBUF, (int){BUFFER}) && SET(SOL_SOCKET, SO_RCVBUF, (int){BUFFER}) &&
           SET(IPPROTO_SCTP, SCTP_NODELAY, (int){1}) &&
           SET(IPPROTO_SCTP, SCTP_PARTIAL_DELIVERY_POINT, (uint32_t){BUFFER / 2}) &&
           SET(IPPROTO_SCTP, SCTP_FRAGMENT_INTERLEAVE, (int){2}) &&
           SET(IPPROTO_SCTP, INTERLEAVING_SUPPORTED,
               (struct sctp_assoc_value){SCTP_FUTURE_ASSOC, 1}) &&
           SET(IPPROTO_SCTP, SCTP_DELAYED_SACK, (struct sctp_sack_info){SCTP_FUTURE_ASSOC, 0, 1}) &&
           SET(IPPROTO_SCTP, SCTP_RTOINFO,
               (struct sctp_rtoinfo){SCTP_FUTURE_ASSOC, rto_max, rto_max,
                                     MAX(1, rto_max / RTO_MIN_SHARE)}) &&
           SET(IPPROTO_SCTP, SCTP_INITMSG,
               (struct sctp_initmsg){STREAMS, STREAMS, tries, (uint16_t)rto_max}) &&
           SET(IPPROTO_SCTP, SCTP_ASSOCINFO,
               (struct sctp_assocparams){.sasoc_asocmaxrxt = tries}) &&
           SET(IPPROTO_SCTP, SCTP_PEER_ADDR_PARAMS,
               (struct sctp_paddrparams){.spp_pathmtu = (uint32_t)configure->mtu - HEADERS,
                                         .spp_flags = SPP_PMTUD_DISABLE,
                                         .spp_pathmaxrxt = tries}) &&
           SET(IPPROTO_SCTP, SCTP_EVENT,
               (struct sctp_event){SCTP_FUTURE_ASSOC, SCTP_ASSOC_CHANGE, 1}) &&
           SET(IPPROTO_SCTP, SCTP_EVENT,
               (struct sctp_event){SCTP_FUTURE_ASSOC, SCTP_SENDER_DRY_EVENT, 1});
}

static const char *start(const struct srdlab_request *configure, struct srdlab_reply *reply)
{
    struct sockaddr_in own = address_socket_name(&configure->address);
    struct sockaddr_conn any = {AF_CONN, htons(SCTP_PORT), NULL};

    udp = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    if (bind(udp, (const struct sockaddr *)&own, sizeof own) != 0)
        return g_strerror(errno);
    ticked_at = g_get_monotonic_time();
    usrsctp_init_nothreads(0, on_output, NULL);
    sctp = usrsctp_socket(AF_CONN, SOCK_SEQPACKET, IPPROTO_SCTP, on_input, NULL, 0, NULL);
    if (!sctp || usrsctp_set_non_blocking(sctp, 1) != 0 || !set_options(configure) ||
        usrsctp_bind(sctp, (struct sockaddr *)&any, sizeof any) != 0 ||
        usrsctp_listen(sctp, 1) != 0)
        return g_strerror(errno);
    reply->timers = configure->timers;
    reply->timers.latency = MILLISECOND;
    return NULL;
}

static const char *send_one(struct stack_peer *peer, const struct srdlab_request *send, bool *again)
{
    static uint16_t sent_count;
    struct sockaddr_conn to = {AF_CONN, htons(SCTP_PORT), registered(peer)};
    struct sctp_sndinfo info = {.snd_sid = sent_count++ % STREAMS, .snd_flags = SCTP_UNORDERED};

    if (usrsctp_sendv(sctp, send->data.data, send->data.size, (struct sockaddr *)&to, 1, &info,
                      sizeof info, SCTP_SENDV_SNDINFO, 0) >= 0)
        return NULL;
    *again = errno == EAGAIN;
    return *again ? NULL : g_strerror(errno);
}

static int work(void)
{
    static uint8_t packet[UINT16_MAX];
    int64_t elapsed = (g_get_monotonic_time() - ticked_at) / 1000;
    struct sockaddr_in from;
    socklen_t room = sizeof from;
    ssize_t size;

    ticked_at += 1000 * elapsed;
    usrsctp_handle_timers((uint32_t)elapsed);
    while ((size = recvfrom(udp, packet, sizeof packet, 0, (struct sockaddr *)&from, &room)) >= 0) {
        if (registered(stack_peer_at(&from)))
            usrsctp_conninput(stack_peer_at(&from), packet, (size_t)size, 0);
    }
    return udp;
}

int main(int argc, char **argv)
{
    static const struct stack stack = {
        "usrsctp", "drain",  {2 * SECOND, 10 * SECOND, 100 * MILLISECOND, .latency = MILLISECOND},
        start,     send_one, work,
    };

    return stack_main(&stack, argc, argv);
}
