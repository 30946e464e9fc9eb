/* An endpoint that is held up must not blame its peer for a reply that waits in its socket. */
#include "core/tunnel.h"
#include "heap.h"
#include "packets.h"

#include <criterion/criterion.h>

enum {
    MTU = 1500,
    PORT = 7380,
};

struct end {
    struct heap heap;
    struct srd_address address;
    struct srd_device *device;
    struct tunnel *tunnel;
};

static uint32_t path_mtu(void *context, const struct srd_address *peer)
{
    (void)context;
    (void)peer;
    return MTU;
}

static void ignore_packet(void *context, const uint8_t *packet, size_t size)
{
    (void)context;
    (void)packet;
    (void)size;
}

static void ignore_change(void *context, const struct srd_address *peer)
{
    (void)context;
    (void)peer;
}

static void open_end(struct end *end, unsigned number)
{
    const struct tunnel_host host = {NULL, path_mtu, ignore_packet, ignore_packet, ignore_change};
    struct srd_config device = SRD_CONFIG_DEFAULT;

    *end = (struct end){.heap.prng = number, .address = plan_address(true, number, PORT)};
    const struct tunnel_config config = {end->address, MTU, MODE_TCP, 8, 8, 64};
    const struct srd_env env = heap_env(&end->heap);

    device.address = end->address;
    device.mtu = MTU;
    cr_assert_eq(srd_device_create(&device, &env, &end->device), 0);
    cr_assert_eq(tunnel_create(end->device, &env, &config, &host, &end->tunnel), 0);
}

static void close_end(const struct end *end)
{
    srd_device_destroy(end->device);
    tunnel_destroy(end->tunnel);
}

static void transmit(const struct end *from, const struct end *to, srd_time now)
{
    static struct srd_datagram datagram;

    while (srd_device_output(from->device, now, &datagram))
        srd_device_input(to->device, now, from->address.ip, datagram.bytes, datagram.size);
}

Test(stall, the_hosts_traffic_makes_no_timer_fire_before_the_socket_is_read)
{
    const struct packet_plan plan = {
        .source = plan_address(true, 1, 1),
        .destination = plan_address(true, 2, 2),
        .is_ipv4 = true,
        .protocol = IP_TCP,
    };
    uint8_t packet[MTU];
    size_t size = plan_build(&plan, packet);
    struct end a;
    struct end b;
    srd_time now = SRD_US;

    open_end(&a, 1);
    open_end(&b, 2);
    tunnel_notice(a.tunnel, now, &b.address);
    for (; now < 10 * SRD_MS; now += 20 * SRD_US) {
        tunnel_poll(a.tunnel, now);
        transmit(&a, &b, now);
        tunnel_poll(b.tunnel, now);
        transmit(&b, &a, now);
    }
    tunnel_send(a.tunnel, now, packet, size);
    tunnel_poll(a.tunnel, now);
    transmit(&a, &b, now);

    now += 200 * SRD_MS;
    tunnel_send(a.tunnel, now, packet, size);
    tunnel_poll(a.tunnel, 0);
    transmit(&b, &a, now);
    tunnel_poll(a.tunnel, now);
    cr_expect_eq(tunnel_find(a.tunnel, &b.address)->state, TUNNEL_UP);
    cr_expect_eq(tunnel_counters(a.tunnel).tx_failed, 0);
    close_end(&a);
    close_end(&b);
}
