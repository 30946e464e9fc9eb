#include "receiver.h"

#include "peer.h"

void receiver_release(void *context, struct reorder_item *item, bool is_late)
{
    struct tunnel *tunnel = context;
    struct buffer *buffer = SRD_CONTAINER(item, struct buffer, received);

    tunnel->counters.rx_late += is_late;
    tunnel->counters.ena_srd_rx_pkts += !is_late;
    if (!is_late)
        tunnel->host.deliver(tunnel->host.context, buffer_packet(buffer), buffer->size);
    buffer_put(&tunnel->receive_buffers, buffer);
}

void receiver_refill(struct tunnel *tunnel)
{
    struct buffers *buffers = &tunnel->receive_buffers;

    for (; tunnel->receives_posted < tunnel->config.buffers / 2; tunnel->receives_posted++) {
        struct buffer *buffer = buffer_take(buffers);
        struct srd_sge sge = buffer_sge(buffers, buffer, buffers->room);

        if (srd_post_recv(tunnel->qp, buffer_id(buffers, buffer), &sge, 1) != 0) {
            buffer_put(buffers, buffer);
            return;
        }
    }
}

/* SRD-TUN-3. An IPv6 packet with IPv4-mapped addresses must not pass for an IPv4 one. */
static bool is_acceptable(const struct tunnel *tunnel, const struct srd_address *from,
                          const struct ip_packet *inner, const uint8_t *bytes)
{
    return ip_is_version_4(bytes) == srd_address_is_ipv4(from) && ip_equal(&inner->source, from) &&
           ip_equal(&inner->destination, &tunnel->config.address) &&
           (inner->protocol == IP_TCP || tunnel->config.mode & MODE_UDP);
}

/* A peer that is up may have lost its place in a full table here. It would never learn of it if its
 * packets were discarded. */
static bool take_packet(struct tunnel *tunnel, const struct srd_address *from,
                        const struct message *message, struct buffer *buffer)
{
    static const struct peer unknown;

    if (!is_acceptable(tunnel, from, &message->inner, buffer_packet(buffer)))
        return false;
    struct peer *peer = peer_get(tunnel, from);

    if (!peer && tunnel->host.path_mtu(tunnel->host.context, from) == 0)
        return false;
    if (peer) {
        peer->shown.received++;
        peer_greet(tunnel, peer);
    }
    if (message->type == MESSAGE_UNORDERED)
        receiver_release(tunnel, &buffer->received, false);
    else
        reorder_add(&tunnel->reorder, &buffer->received,
                    &(struct reorder_arrival){from, message, tunnel->now,
                                              peer_patience(peer ? peer : &unknown)});
    return true;
}

static void take_control(struct tunnel *tunnel, const struct srd_address *from,
                         const struct message *message)
{
    struct peer *peer =
        message->type == MESSAGE_HELLO ? peer_get(tunnel, from) : peer_find(tunnel, from);

    if (peer && message->type == MESSAGE_HELLO)
        peer_on_hello(tunnel, peer, message);
    else if (peer && message->type == MESSAGE_BYE)
        peer_fail(tunnel, peer, TUNNEL_STOPPED);
}

/* A WRITE with immediate data uses a receive WR too, but leaves an old message in its buffer. Only
 * the tunnel's own port counts, since any user of the peer's host can take another. */
static bool is_message(const struct tunnel *tunnel, const struct srd_completion *completion)
{
    return completion->status == SRD_SUCCESS && completion->opcode == SRD_OP_RECV &&
           !completion->has_immediate && completion->source.port == tunnel->config.address.port;
}

void receiver_on_completion(struct tunnel *tunnel, const struct srd_completion *completion)
{
    struct buffer *buffer = buffer_with_id(&tunnel->receive_buffers, completion->id);
    struct message message;

    tunnel->receives_posted--;
    if (!is_message(tunnel, completion) ||
        message_decode(buffer->message, completion->length, &message)) {
        tunnel->counters.rx_refused++;
    } else if (message.type < MESSAGE_ORDERED) {
        take_control(tunnel, &completion->source, &message);
    } else {
        buffer->size = completion->length - MESSAGE_HEADER;
        if (take_packet(tunnel, &completion->source, &message, buffer))
            return;
        tunnel->counters.rx_refused++;
    }
    buffer_put(&tunnel->receive_buffers, buffer);
}
