/* ENet's reliable packets at their fastest: its largest MTU, no checksum and no copy. */
#include "peer.h"

#include <enet/enet.h>

static ENetHost *host;
static ENetPeer *other;
static uint32_t size;
static uint32_t room;

void peer_open(const struct peer_config *config)
{
    const ENetAddress own = {config->own.sin_addr.s_addr, ntohs(config->own.sin_port)};
    const ENetAddress server = {config->other.sin_addr.s_addr, ntohs(config->other.sin_port)};

    size = config->size;
    /* Beyond its window, packets only lengthen a list that it walks for each datagram. */
    room = MIN(config->depth, 2 * ENET_PROTOCOL_MAXIMUM_WINDOW_SIZE / size);
    enet_initialize();
    host = enet_host_create(&own, 1, 1, 0, 0);
    sample_require(host != NULL, "enet_host_create");
    host->mtu = host->peers->mtu = ENET_PROTOCOL_MAXIMUM_MTU;
    enet_socket_set_option(host->socket, ENET_SOCKOPT_RCVBUF, PEER_SOCKET_BUFFER);
    enet_socket_set_option(host->socket, ENET_SOCKOPT_SNDBUF, PEER_SOCKET_BUFFER);
    other = config->is_server ? host->peers : enet_host_connect(host, &server, 1, 0);
}

static void on_acknowledged(ENetPacket *packet)
{
    (void)packet;
    room++;
}

bool peer_send(void)
{
    if (room == 0 || other->state != ENET_PEER_STATE_CONNECTED)
        return false;
    ENetPacket *packet = enet_packet_create(
        peer_outgoing, size, ENET_PACKET_FLAG_RELIABLE | ENET_PACKET_FLAG_NO_ALLOCATE);

    packet->freeCallback = on_acknowledged;
    room--;
    sample_require(enet_peer_send(other, 0, packet) == 0, "enet_peer_send");
    return true;
}

uint64_t peer_work(uint64_t wait)
{
    uint64_t received = 0;
    ENetEvent event;

    (void)wait;
    for (int more = enet_host_service(host, &event, 0); more > 0;
         more = enet_host_check_events(host, &event)) {
        if (event.type == ENET_EVENT_TYPE_RECEIVE) {
            enet_packet_destroy(event.packet);
            received++;
        }
    }
    return received;
}
