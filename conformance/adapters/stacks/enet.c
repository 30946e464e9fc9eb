/* srd-enet-iut: ENet's reliable packets.
 *
 * Messages use all 255 channels in turn, which is ENet's remedy for head-of-line blocking, and its
 * CRC32 is on. The timeouts are ENet's defaults. Like any application, the adapter connects when it
 * has something to send and no connection. It never sends a message again itself. */
#include "stack.h"

#include <enet/enet.h>

enum {
    CHANNELS = ENET_PROTOCOL_MAXIMUM_CHANNEL_COUNT,
    IP_AND_UDP = 28,
};

static ENetHost *host;

static const char *start(const struct srdlab_request *configure, struct srdlab_reply *reply)
{
    ENetAddress address = {address_socket_name(&configure->address).sin_addr.s_addr,
                           configure->address.port};

    (void)reply;
    enet_initialize();
    host = enet_host_create(&address, ENET_PROTOCOL_MAXIMUM_PEER_ID / 16, CHANNELS, 0, 0);
    if (!host)
        return "ENet cannot make a host at that address";
    host->checksum = enet_crc32;
    host->mtu = MIN(host->mtu, (enet_uint32)configure->mtu - IP_AND_UDP);
    for (size_t i = 0; i < host->peerCount; i++)
        host->peers[i].mtu = host->mtu;
    /* ENet's own seed depends on the address of `host`. */
    host->randomSeed = (enet_uint32)configure->seed;
    return NULL;
}

/* The flag is set when the last fragment is acknowledged. */
static void on_freed(ENetPacket *packet)
{
    g_autofree uint64_t *id = packet->userData;

    stack_completed(*id, packet->flags & ENET_PACKET_FLAG_SENT ? STACK_SUCCESS : STACK_FAILED);
}

static const char *send_one(struct stack_peer *peer, const struct srdlab_request *send, bool *again)
{
    static unsigned sent_count;
    ENetAddress address = {peer->address.sin_addr.s_addr, ntohs(peer->address.sin_port)};
    ENetPeer *connection = peer->own;

    if (!connection)
        connection = peer->own = enet_host_connect(host, &address, CHANNELS, 0);
    if (!connection)
        return "ENet has no room for a peer";
    connection->data = peer;
    *again = connection->state != ENET_PEER_STATE_CONNECTED;
    if (*again)
        return NULL;
    ENetPacket *packet =
        enet_packet_create(send->data.data, send->data.size, ENET_PACKET_FLAG_RELIABLE);

    packet->userData = g_memdup2(&send->id, sizeof send->id);
    packet->freeCallback = on_freed;
    return enet_peer_send(connection, (enet_uint8)(sent_count++ % CHANNELS), packet) == 0
               ? NULL
               : "ENet refuses the packet";
}

static int work(void)
{
    ENetEvent event;

    while (enet_host_service(host, &event, 0) > 0) {
        struct stack_peer *peer = event.peer->data;

        if (event.type == ENET_EVENT_TYPE_DISCONNECT && peer) {
            peer->own = event.peer->data = NULL;
        } else if (event.type == ENET_EVENT_TYPE_RECEIVE) {
            stack_received(&(struct sockaddr_in){AF_INET, htons(event.peer->address.port),
                                                 .sin_addr = {event.peer->address.host}},
                           event.packet->data, event.packet->dataLength);
            enet_packet_destroy(event.packet);
        }
    }
    return host->socket;
}

int main(int argc, char **argv)
{
    /* Its back-off has no ceiling. It notices its longest timeout only at the next retransmission.
     */
    static const struct stack stack = {
        "ENet " G_STRINGIFY(ENET_VERSION_MAJOR) "." G_STRINGIFY(ENET_VERSION_MINOR) "." G_STRINGIFY(
            ENET_VERSION_PATCH),
        "each",
        {.deadline = ENET_PEER_TIMEOUT_MINIMUM * MILLISECOND,
         .idle = ENET_PEER_TIMEOUT_MAXIMUM * MILLISECOND * 2,
         .rto_max = ENET_PEER_TIMEOUT_MINIMUM * MILLISECOND / 16,
         .latency = MILLISECOND},
        start,
        send_one,
        work,
    };

    return stack_main(&stack, argc, argv);
}
