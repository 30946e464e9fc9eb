#include "link.h"

#include "common/address.h"
#include "packets.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum {
    /* A socket's buffer is limited by a setting of the machine, and a ring is not. It has to hold
     * what one system call sends. */
    RING_FRAMES = 1280,
    FRAMES_IN_A_BLOCK = 32,
    FRAME_OVERHEAD = 128,
};

struct link {
    struct interface_sockets sockets;
    struct srdlab_address address;
    uint64_t mtu;
    uint8_t *ring;
    size_t frame_size;
    size_t next_frame;
    GByteArray *fragments; /* of the datagram that is on its way out */
    GByteArray *packet;    /* the one on its way in */
    GQueue sent;           /* struct supervisor_datagram */
};

static bool open_tap(struct link *link)
{
    struct sock_filter outgoing[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_PKTTYPE)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_OUTGOING, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog filter = {G_N_ELEMENTS(outgoing), outgoing};
    struct tpacket_req ring = {(unsigned)link->frame_size * FRAMES_IN_A_BLOCK,
                               RING_FRAMES / FRAMES_IN_A_BLOCK, (unsigned)link->frame_size,
                               RING_FRAMES};
    struct sockaddr_ll name = {AF_PACKET, htons(ETH_P_ALL), .sll_ifindex = INTERFACE_INDEX};
    int tap = link->sockets.tap;

    if (setsockopt(tap, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) != 0 ||
        setsockopt(tap, SOL_PACKET, PACKET_VERSION, &(int){TPACKET_V2}, sizeof(int)) != 0 ||
        setsockopt(tap, SOL_PACKET, PACKET_RX_RING, &ring, sizeof ring) != 0)
        return false;
    link->ring =
        mmap(NULL, RING_FRAMES * link->frame_size, PROT_READ | PROT_WRITE, MAP_SHARED, tap, 0);
    /* A child of ours would keep the socket open. */
    return link->ring != MAP_FAILED &&
           madvise(link->ring, RING_FRAMES * link->frame_size, MADV_DONTFORK) == 0 &&
           bind(tap, (const struct sockaddr *)&name, sizeof name) == 0;
}

struct link *link_open(struct interface_sockets sockets, const struct supervisor_options *options,
                       GError **error)
{
    struct link *link = g_new0(struct link, 1);

    *link = (struct link){sockets, options->address, options->mtu, .ring = MAP_FAILED};
    link->frame_size = (size_t)1 << g_bit_storage(options->mtu + FRAME_OVERHEAD);
    link->fragments = g_byte_array_new();
    link->packet = g_byte_array_new();
    if (open_tap(link) &&
        setsockopt(sockets.wire, SOL_PACKET, PACKET_QDISC_BYPASS, &(int){1}, sizeof(int)) == 0)
        return link;
    fail_as(error, ERROR_UNSUPPORTED, "cannot set up a packet socket: %s", g_strerror(errno));
    link_close(link);
    return NULL;
}

void link_close(struct link *link)
{
    struct supervisor_datagram datagram;

    while (link_take(link, &datagram))
        g_bytes_unref(datagram.payload);
    if (link->ring != MAP_FAILED)
        munmap(link->ring, RING_FRAMES * link->frame_size);
    g_byte_array_unref(link->fragments);
    g_byte_array_unref(link->packet);
    g_free(link);
}

static void take_frame(struct link *link, const struct tpacket2_hdr *frame, GError **error)
{
    struct srdlab_bytes packet = {(const uint8_t *)frame + frame->tp_net, frame->tp_snaplen};
    struct supervisor_datagram datagram;

    if (frame->tp_status & TP_STATUS_LOSING)
        fail(error, "sent more than %d packets in one system call", RING_FRAMES);
    else if (packets_read(packet, link->fragments, &datagram, error))
        g_queue_push_tail(&link->sent, g_memdup2(&datagram, sizeof datagram));
}

void link_drain(struct link *link, GError **error)
{
    while (!*error) {
        struct tpacket2_hdr *frame = (void *)(link->ring + link->next_frame * link->frame_size);
        _Atomic uint32_t *status = (_Atomic uint32_t *)&frame->tp_status;

        if (!(atomic_load(status) & TP_STATUS_USER))
            return;
        take_frame(link, frame, error);
        atomic_store(status, TP_STATUS_KERNEL);
        link->next_frame = (link->next_frame + 1) % RING_FRAMES;
    }
}

bool link_take(struct link *link, struct supervisor_datagram *datagram)
{
    g_autofree struct supervisor_datagram *oldest = g_queue_pop_head(&link->sent);

    if (oldest)
        *datagram = *oldest;
    return oldest != NULL;
}

static void set_mtu(const struct link *link, uint64_t mtu)
{
    struct ifreq request = {.ifr_name = INTERFACE_NAME, .ifr_mtu = (int)mtu};

    ioctl(link->sockets.wire, SIOCSIFMTU, &request);
}

void link_deliver(struct link *link, const struct supervisor_datagram *datagram)
{
    struct sockaddr_ll name = {
        .sll_family = AF_PACKET,
        .sll_protocol = htons(address_is_ipv4(&link->address) ? ETH_P_IP : ETH_P_IPV6),
        .sll_ifindex = INTERFACE_FAR_INDEX,
        .sll_halen = ETH_ALEN,
        .sll_addr = INTERFACE_MAC,
    };
    GByteArray *packet = g_byte_array_set_size(link->packet, 0);

    packets_write(packet, &link->address, datagram);
    /* The model carries a fragmented datagram as one, so it arrives in one piece. */
    if (packet->len > link->mtu)
        set_mtu(link, INTERFACE_LARGEST_MTU);
    sendto(link->sockets.wire, packet->data, packet->len, 0, (const struct sockaddr *)&name,
           sizeof name);
    if (packet->len > link->mtu)
        set_mtu(link, link->mtu);
}
