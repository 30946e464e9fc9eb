#include "tun.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <linux/virtio_net.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

/* A packet that the host refuses is lost, as it would be at a card. */
static void write_packet(void *context, const struct offload *offload, const uint8_t *bytes,
                         size_t size)
{
    const struct tun *tun = context;
    uint8_t tso = ip_is_version_4(bytes) ? VIRTIO_NET_HDR_GSO_TCPV4 : VIRTIO_NET_HDR_GSO_TCPV6;
    struct virtio_net_hdr header = {
        .flags = offload->needs_checksum ? VIRTIO_NET_HDR_F_NEEDS_CSUM : 0,
        .gso_type = offload->segment_size > 0 ? tso : VIRTIO_NET_HDR_GSO_NONE,
        .hdr_len = (uint16_t)offload->header_size,
        .gso_size = (uint16_t)offload->segment_size,
        .csum_start = (uint16_t)offload->checksum_start,
        .csum_offset = (uint16_t)offload->checksum_offset,
    };
    const struct iovec parts[] = {{&header, sizeof header}, {(void *)bytes, size}};

    (void)!writev(tun->descriptor, parts, 2);
}

void tun_open(struct tun *tun, unsigned interface_index)
{
    const unsigned long offloads = TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6 | TUN_F_TSO_ECN;
    struct ifreq request = {.ifr_flags =
                                (short)(IFF_TUN | IFF_NO_PI | IFF_VNET_HDR | IFF_TUN_EXCL)};

    (void)snprintf(tun->name, sizeof tun->name, "srd%u", interface_index);
    memcpy(request.ifr_name, tun->name, sizeof tun->name);
    tun->coalescer.write = write_packet;
    tun->coalescer.context = tun;
    tun->descriptor = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (tun->descriptor < 0)
        err(EXIT_FAILURE, "cannot open /dev/net/tun");
    if (ioctl(tun->descriptor, TUNSETIFF, &request) != 0)
        err(EXIT_FAILURE, "cannot create the device %s%s", tun->name,
            errno == EPERM ? ", which needs CAP_NET_ADMIN" : "");
    if (ioctl(tun->descriptor, TUNSETOFFLOAD, offloads) != 0)
        err(EXIT_FAILURE, "cannot turn on the offloads of %s", tun->name);
}

long tun_read(struct tun *tun, offload_packet_fn *take, void *context)
{
    struct virtio_net_hdr header;
    const struct iovec parts[] = {{&header, sizeof header}, {tun->bytes, sizeof tun->bytes}};
    ssize_t size = readv(tun->descriptor, parts, 2);

    if (size < (ssize_t)sizeof header)
        return size >= 0 || errno == EAGAIN || errno == EINTR ? 0 : -1;
    const struct offload offload = {
        .segment_size = header.gso_type == VIRTIO_NET_HDR_GSO_NONE ? 0 : header.gso_size,
        .needs_checksum = header.flags & VIRTIO_NET_HDR_F_NEEDS_CSUM,
        .checksum_start = header.csum_start,
        .checksum_offset = header.csum_offset,
    };

    offload_segment(tun->bytes, (size_t)size - sizeof header, &offload, take, context);
    return size;
}

void tun_write(struct tun *tun, const uint8_t *packet, size_t size)
{
    coalescer_add(&tun->coalescer, packet, size);
}

void tun_flush(struct tun *tun)
{
    coalescer_flush(&tun->coalescer);
}
