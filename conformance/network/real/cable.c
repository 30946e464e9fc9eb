#include "cable.h"

#include "capture/decapsulate.h"
#include "capture/ip.h"
#include "common/monotonic.h"
#include "neighbours.h"

#include <ifaddrs.h>
#include <inttypes.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <pcap/pcap.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FRAMING = 32, /* an Ethernet header with tags, and to spare */
    /* The kernel pins a capture's buffer. A test with more hosts than these is a crowd of slow
     * ones. */
    BUSY_HOSTS = 4,
    BUSY_BUFFER = 16 << 20,
    SLOW_BUFFER = 2 << 20,
    LONGEST_JUMBO = 9216,
    LOWER_UP = 1 << 16, /* linux/if.h has it, and clashes with net/if.h */
    HEXADECIMAL = 16,
};

struct cable {
    struct medium medium;
    pcap_t *pcap;
    struct endpoint self;
    unsigned host;
    bool watches_arrivals;
    uint64_t mtu;
    uint8_t iut_mac[MAC_SIZE];
    bool knows_the_iut;
};

static void inject(struct cable *cable, GByteArray *frame)
{
    static const uint8_t padding[ETH_ZLEN];

    if (frame->len < ETH_ZLEN)
        g_byte_array_append(frame, padding, ETH_ZLEN - frame->len);
    if (pcap_inject(cable->pcap, frame->data, frame->len) < 0)
        cable->medium.drops++;
    g_byte_array_unref(frame);
}

static void send_to(struct medium *medium, unsigned host, const struct srdlab_address *from,
                    uint16_t port, struct srdlab_bytes data, enum ecn_codepoint ecn)
{
    struct cable *cable = (struct cable *)medium;
    struct srdlab_address to = medium->own[host];
    struct neighbour_message request = {true, .sender = *from, .target = medium->own[host]};

    if (!cable->knows_the_iut) {
        inject(cable, neighbours_write(&cable->self, &request));
        medium->drops++;
        return;
    }
    GByteArray *frame = neighbours_begin_frame(
        &cable->self, cable->iut_mac, address_is_ipv4(from) ? ETHERTYPE_IP : ETHERTYPE_IPV6);

    to.port = port;
    ip_append_udp(frame, from, &to, data, ecn);
    inject(cable, frame);
}

static bool is_ours(const struct cable *cable, const struct srdlab_address *address)
{
    const struct medium *medium = &cable->medium;

    for (unsigned i = 0; i < medium->layout.hosts; i++) {
        if (address_same_ip(&medium->as_peer[i], address) &&
            !address_same_ip(&medium->own[cable->host], address))
            return true;
    }
    return false;
}

static void take_neighbour(struct cable *cable, struct neighbour_message message)
{
    struct neighbour_message reply = {false, .sender = message.target, .target = message.sender};

    if (!cable->knows_the_iut &&
        address_same_ip(&message.sender, &cable->medium.own[cable->host])) {
        memcpy(cable->iut_mac, message.mac, MAC_SIZE);
        cable->knows_the_iut = true;
    }
    memcpy(reply.mac, message.mac, MAC_SIZE);
    if (message.is_request && is_ours(cable, &message.target))
        inject(cable, neighbours_write(&cable->self, &reply));
}

static bool read_datagram(const struct cable *cable, const struct frame *frame,
                          struct datagram *datagram)
{
    if (cable->medium.layout.has_own_packets)
        return decapsulate_any_protocol(frame, datagram);
    return decapsulate_outermost(frame, datagram);
}

static bool is_for_the_iut(const struct cable *cable, const struct srdlab_address *to)
{
    const struct srdlab_address *iut = &cable->medium.own[cable->host];

    return cable->medium.layout.has_own_packets ? address_same_ip(to, iut) : address_equal(to, iut);
}

/* Of other protocols than UDP, the kernel checks no checksum. */
static bool is_damaged(const struct frame *frame, const struct datagram *datagram)
{
    if (datagram->protocol)
        return false;
    return datagram->payload.size < datagram->size ||
           !ip_is_intact(frame->bytes, &datagram->from, &datagram->to, datagram->payload);
}

/* Two hosts that share a card send only to each other. */
static unsigned sender_to(const struct cable *cable, const struct srdlab_address *to)
{
    const struct medium *medium = &cable->medium;

    if (medium->layout.shares_a_card && medium->layout.has_network)
        return address_same_ip(to, &medium->as_peer[0]) ? 1 : 0;
    return cable->host;
}

/* Returns false unless the frame is a datagram between the IUT and one of the other hosts. */
static bool take_frame(struct cable *cable, struct srdlab_bytes bytes, struct medium_packet *packet)
{
    const struct srdlab_address *iut = &cable->medium.own[cable->host];
    struct neighbour_message message;
    struct datagram datagram;
    uint16_t type;
    struct frame frame = {.link = LINK_RAW,
                          .bytes = neighbours_open_frame(&cable->self, bytes, &type)};

    if (neighbours_read(&cable->self, bytes, &message))
        take_neighbour(cable, message);
    if ((type != ETHERTYPE_IP && type != ETHERTYPE_IPV6) ||
        !read_datagram(cable, &frame, &datagram))
        return false;
    packet->host = sender_to(cable, &datagram.to);
    packet->headers = (struct srdlab_bytes){
        datagram.network_header, (size_t)(datagram.payload.data - datagram.network_header)};
    packet->from = datagram.from;
    packet->to = datagram.to;
    packet->data = datagram.payload;
    packet->ecn = datagram.ecn;
    packet->protocol = datagram.protocol;
    packet->is_arrival = !address_same_ip(&datagram.from, iut);
    if (!packet->is_arrival)
        return is_ours(cable, &datagram.to);
    packet->was_corrupted =
        memcmp(bytes.data, cable->iut_mac, MAC_SIZE) != 0 || is_damaged(&frame, &datagram);
    return cable->watches_arrivals &&
           (packet->was_corrupted || is_for_the_iut(cable, &datagram.to));
}

static bool receive(struct medium *medium, struct medium_packet *packet)
{
    struct cable *cable = (struct cable *)medium;
    struct pcap_pkthdr *header;
    const uint8_t *bytes;
    int status;

    while ((status = pcap_next_ex(cable->pcap, &header, &bytes)) == 1) {
        *packet =
            (struct medium_packet){.time = monotonic_from_timestamp((uint64_t)header->ts.tv_sec,
                                                                    (uint64_t)header->ts.tv_usec)};
        /* With offloads, others' frames too may be longer than the MTU, and cut. */
        if (take_frame(cable, (struct srdlab_bytes){bytes, header->caplen}, packet)) {
            medium->drops += header->caplen < header->len;
            return true;
        }
    }
    medium->drops += status < 0; /* The interface is gone; the IUT is not to blame. */
    return false;
}

/* Packets that the NIC had no room for are counted in ps_ifdrop, and not in ps_drop. */
static uint64_t count_drops(struct medium *medium)
{
    struct pcap_stat statistics = {0};

    pcap_stats(((struct cable *)medium)->pcap, &statistics);
    return medium->drops + statistics.ps_drop + statistics.ps_ifdrop;
}

static void close_medium(struct medium *medium)
{
    struct cable *cable = (struct cable *)medium;

    if (cable->pcap)
        pcap_close(cable->pcap);
    g_byte_array_unref(medium->readdressed);
    g_free(cable);
}

static bool query_interface(const char *name, unsigned long request, struct ifreq *reply)
{
    int any = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool fits = g_strlcpy(reply->ifr_name, name, IFNAMSIZ) < IFNAMSIZ;
    bool succeeded = fits && ioctl(any, request, reply) == 0;

    close(any);
    return succeeded;
}

/* IFF_RUNNING follows the carrier only after a moment, and the ioctl has no room for this flag. */
static bool has_carrier(const char *name)
{
    struct ifaddrs *all = NULL;
    bool has_one = false;

    (void)getifaddrs(&all);
    for (const struct ifaddrs *each = all; each; each = each->ifa_next)
        has_one |= strcmp(each->ifa_name, name) == 0 && (each->ifa_flags & LOWER_UP);
    freeifaddrs(all);
    return has_one;
}

static bool check_link(struct cable *cable, const char *name, GError **error)
{
    struct ifreq reply = {0};

    if (!query_interface(name, SIOCGIFFLAGS, &reply))
        return fail(error, "there is no interface '%s'", name);
    if (!(reply.ifr_flags & IFF_UP))
        return fail(error, "%s is down", name);
    if (!has_carrier(name))
        return fail(error, "%s has no carrier; is the cable in, and the other end up?", name);
    if (!query_interface(name, SIOCGIFHWADDR, &reply) || reply.ifr_hwaddr.sa_family != ARPHRD_ETHER)
        return fail(error, "%s is not Ethernet", name);
    memcpy(cable->self.mac, reply.ifr_hwaddr.sa_data, MAC_SIZE);
    query_interface(name, SIOCGIFMTU, &reply);
    cable->mtu = (uint64_t)MIN(reply.ifr_mtu, LONGEST_JUMBO);
    return true;
}

/* No child needs the socket's ring, and User-Mode Linux 6.12 corrupts its own memory when a fork
 * copies one: its set_ptes() maps the wrong pages for a block of more than two. libpcap does not
 * tell where the ring is, but the kernel does, in a line like "7f10-7f20 rw-s ... socket:[123]". */
static void keep_ring_from_children(int descriptor)
{
    g_autofree char *maps = NULL;
    struct stat status;

    if (fstat(descriptor, &status) != 0 ||
        !g_file_get_contents("/proc/self/maps", &maps, NULL, NULL))
        return;
    g_autofree char *name = g_strdup_printf(" socket:[%" PRIu64 "]", (uint64_t)status.st_ino);
    g_auto(GStrv) lines = g_strsplit(maps, "\n", 0);

    for (char **line = lines; *line; line++) {
        if (!g_str_has_suffix(*line, name))
            continue;
        char *dash;
        uintptr_t start = g_ascii_strtoull(*line, &dash, HEXADECIMAL);
        uintptr_t end = g_ascii_strtoull(dash + 1, NULL, HEXADECIMAL);

        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        (void)madvise((void *)start, end - start, MADV_DONTFORK);
    }
}

static bool start_capture(struct cable *cable, const char *name, GError **error)
{
    char problem[PCAP_ERRBUF_SIZE] = "";

    cable->pcap = pcap_create(name, problem);
    if (!cable->pcap)
        return fail(error, "%s: %s", name, problem);
    pcap_set_snaplen(cable->pcap, (int)cable->mtu + FRAMING);
    pcap_set_promisc(cable->pcap, !cable->watches_arrivals); /* for neighbour solicitations */
    pcap_set_immediate_mode(cable->pcap, true);
    pcap_set_buffer_size(cable->pcap, cable->host < BUSY_HOSTS ? BUSY_BUFFER : SLOW_BUFFER);
    pcap_set_tstamp_precision(cable->pcap, PCAP_TSTAMP_PRECISION_NANO);
    int status = pcap_activate(cable->pcap);

    if (status == PCAP_ERROR_PERM_DENIED)
        return fail(error, "capturing on %s needs root, or CAP_NET_RAW", name);
    if (status < 0 || pcap_setnonblock(cable->pcap, true, problem) < 0)
        return fail(error, "%s: %s", name, status < 0 ? pcap_geterr(cable->pcap) : problem);
    cable->medium.descriptor = pcap_get_selectable_fd(cable->pcap);
    keep_ring_from_children(cable->medium.descriptor);
    return true;
}

struct medium *cable_open(const struct cable_options *options, GError **error)
{
    struct cable *cable = g_new0(struct cable, 1);

    cable->medium.receive = receive;
    cable->medium.send = send_to;
    cable->medium.count_drops = count_drops;
    cable->medium.close = close_medium;
    cable->medium.readdressed = g_byte_array_new();
    cable->host = options->host;
    cable->self.vlan = options->vlan;
    cable->watches_arrivals = options->watches_arrivals;
    cable->knows_the_iut = options->knows_mac;
    memcpy(cable->iut_mac, options->mac, MAC_SIZE);
    if (check_link(cable, options->interface, error) &&
        start_capture(cable, options->interface, error))
        return &cable->medium;
    close_medium(&cable->medium);
    return NULL;
}

void cable_announce(struct medium *medium)
{
    struct cable *cable = (struct cable *)medium;

    for (unsigned i = 0; i < medium->layout.hosts; i++) {
        struct neighbour_message request = {true, .sender = medium->as_peer[i],
                                            .target = medium->own[cable->host]};

        if (is_ours(cable, &request.sender))
            inject(cable, neighbours_write(&cable->self, &request));
    }
}

uint64_t cable_mtu(const struct medium *medium)
{
    return ((const struct cable *)medium)->mtu;
}

bool cable_knows_the_iut(const struct medium *medium)
{
    return ((const struct cable *)medium)->knows_the_iut;
}
