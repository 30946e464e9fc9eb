/* usrsctp's unordered messages at their fastest: no threads, no checksum, the whole MTU, and in a
 * stream Nagle's algorithm, which bundles them, and UDP offload. */
#include "offload.h"

#include <string.h>
#include <usrsctp.h>

enum {
    SCTP_PORT = 5000,
    HEADERS = 40,             /* IP's, UDP's and SCTP's common one */
    MAX_QUEUED_CHUNKS = 8192, /* so that the socket's buffer is the limit */
};

static struct peer_config own;
static int udp;
static struct socket *sctp;
static struct sockaddr_conn name = {AF_CONN, 0, &own};
static uint64_t received;
static int64_t ticked_at;

/* The packets that will leave in one system call. */
static struct {
    uint8_t bytes[OFFLOAD_MAX_BYTES];
    size_t size;
    size_t segment; /* the size of the first */
} batch;

/* A packet that the kernel refuses counts as lost. */
static void flush(void)
{
    if (batch.size > 0)
        offload_send(udp, batch.bytes, batch.size, batch.segment);
    batch.size = 0;
}

static int on_output(void *unused, void *packet, size_t size, uint8_t tos, uint8_t dont_fragment)
{
    (void)unused;
    (void)tos;
    (void)dont_fragment;
    if (size > batch.segment || batch.size + size > sizeof batch.bytes)
        flush();
    if (batch.size == 0)
        batch.segment = size;
    memcpy(batch.bytes + batch.size, packet, size);
    batch.size += size;
    if (!own.is_stream || size < batch.segment || batch.size == OFFLOAD_MAX_SEGMENTS * size)
        flush();
    return 0;
}

static void on_packets(const uint8_t *bytes, size_t size, size_t segment)
{
    for (size_t at = 0; at < size; at += segment)
        usrsctp_conninput(&own, bytes + at, MIN(segment, size - at), 0);
}

static int on_input(struct socket *socket, union sctp_sockstore from, void *data, size_t size,
                    struct sctp_rcvinfo info, int flags, void *unused)
{
    (void)socket;
    (void)from;
    (void)size;
    (void)info;
    (void)unused;
    received += data && (flags & (MSG_EOR | MSG_NOTIFICATION)) == MSG_EOR;
    free(data);
    return 1;
}

static void set(int level, int option, const void *value, size_t size)
{
    sample_require(usrsctp_setsockopt(sctp, level, option, value, (socklen_t)size) == 0,
                   "an option");
}

void peer_open(const struct peer_config *config)
{
    const int room = (int)(config->depth * MAX(config->size, 512));
    const int no_delay = !config->is_stream;
    const struct sctp_paddrparams path = {.spp_pathmtu = config->mtu - HEADERS,
                                          .spp_flags = SPP_PMTUD_DISABLE};

    own = *config;
    udp = offload_open(config);
    ticked_at = g_get_monotonic_time();
    name.sconn_port = htons(SCTP_PORT);
    usrsctp_init_nothreads(0, on_output, NULL);
    usrsctp_enable_crc32c_offload();
    usrsctp_sysctl_set_sctp_max_burst_default(0); /* no limit */
    usrsctp_sysctl_set_sctp_max_chunks_on_queue(MAX_QUEUED_CHUNKS);
    usrsctp_register_address(&own);
    sctp = usrsctp_socket(AF_CONN, SOCK_SEQPACKET, IPPROTO_SCTP, on_input, NULL, 0, NULL);
    sample_require(sctp && usrsctp_set_non_blocking(sctp, 1) == 0, "usrsctp_socket");
    set(SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    set(SOL_SOCKET, SO_RCVBUF, &room, sizeof room);
    set(IPPROTO_SCTP, SCTP_NODELAY, &no_delay, sizeof no_delay);
    set(IPPROTO_SCTP, SCTP_PEER_ADDR_PARAMS, &path, sizeof path);
    sample_require(usrsctp_bind(sctp, (struct sockaddr *)&name, sizeof name) == 0 &&
                       usrsctp_listen(sctp, 1) == 0,
                   "usrsctp_bind");
}

bool peer_send(void)
{
    struct sctp_sndinfo info = {.snd_flags = SCTP_UNORDERED};

    return usrsctp_sendv(sctp, peer_outgoing, own.size, (struct sockaddr *)&name, 1, &info,
                         sizeof info, SCTP_SENDV_SNDINFO, 0) >= 0;
}

uint64_t peer_work(uint64_t wait)
{
    int64_t elapsed = (g_get_monotonic_time() - ticked_at) / 1000;

    (void)wait;
    received = 0;
    ticked_at += 1000 * elapsed;
    if (elapsed > 0)
        usrsctp_handle_timers((uint32_t)elapsed);
    offload_receive(udp, on_packets);
    flush();
    return received;
}
