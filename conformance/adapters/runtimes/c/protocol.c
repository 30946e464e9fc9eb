#include "protocol.h"

#include "packet.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

enum {
    IP_AND_UDP = 48,
    WINDOW = 1024, /* messages, from the oldest that is unresolved */
    MIN_CWND = 8,  /* packets */
    MAX_CWND = 128,
    MAX_BACKOFF = 5,
    RTO_MARGIN = 5 * MILLISECOND,
    PATH_REST = 200 * MILLISECOND,          /* how long a path is avoided after a loss */
    SESSION_LIFETIME = 60000 * MILLISECOND, /* how long a receiver keeps an unused session */
};

struct queue {
    TAILQ_HEAD(, fragment) fragments;
    size_t length;
};

struct fragment {
    TAILQ_ENTRY(fragment) link;
    struct queue *queue; /* NULL once it is resolved */
    struct packet packet;
};

struct message {
    uint64_t id;
    int64_t posted_at;
    size_t count;
    size_t unacknowledged;
    struct fragment fragments[]; /* and after them the bytes */
};

struct sender {
    LIST_ENTRY(sender) link;
    const struct protocol_host *host;
    union address peer;
    uint64_t session;
    uint64_t token;
    int64_t granted_at;
    int64_t progress_at; /* of the oldest message */
    uint64_t oldest;
    uint64_t next;
    struct message *messages[WINDOW];
    struct queue unsent;
    struct queue in_flight; /* in the order of transmission */
    struct queue lost;
    int64_t srtt; /* 0 before the first sample */
    int64_t rttvar;
    unsigned backoff;
    double cwnd;
    double ssthresh;
    int64_t recovery_at;
    uint8_t path;
    int64_t avoid_until[PATHS];
};

struct piece {
    uint8_t *data;
    size_t size;
};

/* The latest message in one slot of the window. It stays after delivery, to detect duplicates. */
struct reassembly {
    uint64_t message;
    size_t count; /* 0 if the slot is unused */
    size_t missing;
    struct piece *pieces; /* NULL after delivery */
};

struct receiver {
    LIST_ENTRY(receiver) link;
    uint64_t session;
    uint64_t token;
    int64_t used_at;
    struct reassembly slots[WINDOW];
};

struct protocol {
    const struct protocol_host *host;
    uint16_t port;
    size_t fragment_size;
    unsigned reply_path;
    LIST_HEAD(, sender) senders;
    LIST_HEAD(, receiver) receivers;
};

static void *allocate(size_t size)
{
    void *memory = calloc(1, MAX(size, 1));

    if (!memory)
        abort();
    return memory;
}

static void transmit(const struct protocol_host *host, unsigned path, const union address *to,
                     const struct packet *packet)
{
    uint8_t datagram[UINT16_MAX];

    host->transmit(path, to, datagram, packet_encode(packet, datagram));
}

/* The sender */

static void move_to(struct queue *queue, struct fragment *fragment)
{
    if (fragment->queue) {
        TAILQ_REMOVE(&fragment->queue->fragments, fragment, link);
        fragment->queue->length--;
    }
    fragment->queue = queue;
    if (queue) {
        TAILQ_INSERT_TAIL(&queue->fragments, fragment, link);
        queue->length++;
    }
}

static struct fragment *first(const struct queue *queue)
{
    return TAILQ_FIRST(&queue->fragments);
}

static uint8_t next_path(struct sender *sender, int64_t now)
{
    /* If all are to be avoided, this ends on the one after the last that was used. */
    for (int i = 0; i <= PATHS; i++) {
        sender->path = (uint8_t)((sender->path + 1) % PATHS);
        if (sender->avoid_until[sender->path] <= now)
            break;
    }
    return sender->path;
}

static void fill_cwnd(struct sender *sender, int64_t now)
{
    while (sender->in_flight.length < (size_t)sender->cwnd) {
        struct fragment *fragment = first(sender->lost.length ? &sender->lost : &sender->unsent);

        if (!fragment)
            return;
        fragment->packet.path = next_path(sender, now);
        fragment->packet.token = sender->token;
        fragment->packet.sent_at = now;
        move_to(&sender->in_flight, fragment);
        transmit(sender->host, fragment->packet.path, &sender->peer, &fragment->packet);
    }
}

/* Returns NULL if all messages are resolved. */
static struct message *oldest_message(const struct sender *sender)
{
    return sender->messages[sender->oldest % WINDOW];
}

static void complete(struct sender *sender, uint64_t number, bool has_arrived)
{
    struct message *message = sender->messages[number % WINDOW];

    for (size_t i = 0; i < message->count; i++)
        move_to(NULL, &message->fragments[i]);
    sender->host->completed(message->id, has_arrived);
    free(message);
    sender->messages[number % WINDOW] = NULL;
    while (sender->oldest < sender->next && !oldest_message(sender))
        sender->oldest++;
}

/* The estimator is that of RFC 6298. */
static void on_reply(struct sender *sender, const struct packet *reply, int64_t now)
{
    int64_t rtt = MAX(now - reply->sent_at, 1);

    if (sender->srtt == 0) {
        sender->srtt = rtt;
        sender->rttvar = rtt / 2;
    }
    sender->rttvar = (3 * sender->rttvar + llabs(sender->srtt - rtt)) / 4;
    sender->srtt = (7 * sender->srtt + rtt) / 8;
    sender->backoff = 0;
    sender->avoid_until[reply->path % PATHS] = 0;
}

static void on_grant(struct sender *sender, const struct packet *grant, int64_t now)
{
    if (grant->token == sender->token || grant->sent_at < sender->granted_at)
        return;
    /* A second token means that the receiver has forgotten what it delivered. */
    while (sender->token && oldest_message(sender))
        complete(sender, sender->oldest, false);
    while (sender->in_flight.length)
        move_to(&sender->lost, first(&sender->in_flight));
    sender->token = grant->token;
    sender->granted_at = now;
    sender->progress_at = now;
    on_reply(sender, grant, now);
}

static void on_ack(struct sender *sender, const struct packet *ack, int64_t now)
{
    struct message *message = sender->messages[ack->message % WINDOW];

    if (ack->message < sender->oldest || ack->message >= sender->next || !message ||
        ack->index >= message->count || !message->fragments[ack->index].queue)
        return;
    on_reply(sender, ack, now);
    sender->cwnd += sender->cwnd < sender->ssthresh ? 1 : 1 / sender->cwnd;
    sender->cwnd = MIN(sender->cwnd, MAX_CWND);
    if (ack->message == sender->oldest)
        sender->progress_at = now;
    move_to(NULL, &message->fragments[ack->index]);
    if (--message->unacknowledged == 0)
        complete(sender, ack->message, true);
}

/* The window halves once in a round trip, and collapses if no reply came since the last time. */
static void on_loss(struct sender *sender, struct fragment *fragment, int64_t now)
{
    move_to(&sender->lost, fragment);
    sender->avoid_until[fragment->packet.path] = now + PATH_REST;
    if (fragment->packet.sent_at < sender->recovery_at)
        return;
    sender->recovery_at = now;
    sender->ssthresh = MAX(sender->cwnd / 2, MIN_CWND);
    sender->cwnd = sender->backoff ? MIN_CWND : sender->ssthresh;
    sender->backoff = MIN(sender->backoff + 1, MAX_BACKOFF);
}

static int64_t loss_time(const struct sender *sender)
{
    int64_t rto = sender->srtt ? sender->srtt + 4 * sender->rttvar + RTO_MARGIN : MAX_RTO;

    if (!sender->in_flight.length)
        return NEVER;
    rto = MAX(rto, MIN(rto << sender->backoff, MAX_RTO));
    return first(&sender->in_flight)->packet.sent_at + rto;
}

/* The time that a message spends behind others that make progress does not count. */
static int64_t give_up_time(const struct sender *sender)
{
    const struct message *oldest = oldest_message(sender);

    return oldest ? MAX(oldest->posted_at, sender->progress_at) + DEADLINE : NEVER;
}

static struct sender *sender_to(struct protocol *protocol, const union address *peer)
{
    size_t size = peer->any.sa_family == AF_INET ? sizeof peer->v4 : sizeof peer->v6;
    struct sender *sender = LIST_FIRST(&protocol->senders);

    while (sender && memcmp(&sender->peer.any, &peer->any, size) != 0)
        sender = LIST_NEXT(sender, link);
    if (sender)
        return sender;
    sender = allocate(sizeof *sender);
    sender->host = protocol->host;
    sender->peer = *peer;
    sender->session = protocol->host->random();
    sender->cwnd = MIN_CWND;
    sender->ssthresh = MAX_CWND;
    TAILQ_INIT(&sender->unsent.fragments);
    TAILQ_INIT(&sender->in_flight.fragments);
    TAILQ_INIT(&sender->lost.fragments);
    LIST_INSERT_HEAD(&protocol->senders, sender, link);
    return sender;
}

static struct message *split(const struct protocol *protocol, struct sender *sender,
                             const uint8_t *data, size_t size)
{
    size_t step = protocol->fragment_size;
    size_t count = MAX((size + step - 1) / step, 1);
    struct message *message = allocate(sizeof *message + count * sizeof(struct fragment) + size);
    const uint8_t *copy = memcpy(message->fragments + count, data, size);

    message->count = count;
    message->unacknowledged = count;
    for (size_t i = 0; i < count; i++) {
        message->fragments[i].packet = (struct packet){
            .kind = DATA,
            .port = protocol->port,
            .session = sender->session,
            .message = sender->next,
            .index = (uint16_t)i,
            .count = (uint16_t)count,
            .payload = copy + i * step,
            .size = MIN(step, size - i * step),
        };
        move_to(&sender->unsent, &message->fragments[i]);
    }
    return message;
}

bool protocol_send(struct protocol *protocol, const union address *peer, uint64_t id,
                   const uint8_t *data, size_t size, int64_t now)
{
    struct sender *sender = sender_to(protocol, peer);

    if (sender->next - sender->oldest == WINDOW)
        return false;
    /* The receiver may soon forget the session, so ask for its token again. */
    if (sender->next == sender->oldest && now - sender->progress_at > SESSION_LIFETIME / 2)
        sender->token = 0;
    struct message *message = split(protocol, sender, data, size);

    message->id = id;
    message->posted_at = now;
    sender->messages[sender->next++ % WINDOW] = message;
    fill_cwnd(sender, now);
    return true;
}

/* The receiver */

static void free_pieces(struct reassembly *slot)
{
    for (size_t i = 0; slot->pieces && i < slot->count; i++)
        free(slot->pieces[i].data);
    free(slot->pieces);
    slot->pieces = NULL;
}

static void deliver(const struct protocol_host *host, struct reassembly *slot)
{
    size_t size = 0;

    for (size_t i = 0; i < slot->count; i++)
        size += slot->pieces[i].size;
    uint8_t *data = allocate(size);

    for (size_t i = 0, offset = 0; i < slot->count; offset += slot->pieces[i++].size)
        memcpy(data + offset, slot->pieces[i].data, slot->pieces[i].size);
    host->received(data, size);
    free(data);
    free_pieces(slot);
}

static void reassemble(const struct protocol_host *host, struct receiver *receiver,
                       const struct packet *packet)
{
    struct reassembly *slot = &receiver->slots[packet->message % WINDOW];

    if (slot->count == 0 || slot->message < packet->message) {
        free_pieces(slot);
        *slot = (struct reassembly){packet->message, packet->count, packet->count,
                                    allocate(packet->count * sizeof(struct piece))};
    }
    if (slot->message != packet->message || !slot->pieces || packet->index >= slot->count ||
        slot->pieces[packet->index].data)
        return;
    slot->pieces[packet->index].data =
        memcpy(allocate(packet->size), packet->payload, packet->size);
    slot->pieces[packet->index].size = packet->size;
    if (--slot->missing == 0)
        deliver(host, slot);
}

static void forget_receivers(struct protocol *protocol, int64_t unused_since)
{
    for (struct receiver *old = LIST_FIRST(&protocol->receivers), *next; old; old = next) {
        next = LIST_NEXT(old, link);
        if (old->used_at >= unused_since)
            continue;
        for (size_t i = 0; i < WINDOW; i++)
            free_pieces(&old->slots[i]);
        LIST_REMOVE(old, link);
        free(old);
    }
}

static struct receiver *receiver_of(struct protocol *protocol, uint64_t session, int64_t now)
{
    struct receiver *receiver = LIST_FIRST(&protocol->receivers);

    while (receiver && receiver->session != session)
        receiver = LIST_NEXT(receiver, link);
    if (!receiver) {
        forget_receivers(protocol, now - SESSION_LIFETIME);
        receiver = allocate(sizeof *receiver);
        receiver->session = session;
        receiver->token = protocol->host->random() | 1;
        LIST_INSERT_HEAD(&protocol->receivers, receiver, link);
    }
    receiver->used_at = now;
    return receiver;
}

/* The token keeps out packets that were meant for an earlier life of this receiver. */
static void on_data(struct protocol *protocol, union address from, const struct packet *packet,
                    int64_t now)
{
    struct receiver *receiver = receiver_of(protocol, packet->session, now);
    struct packet reply = *packet;

    reply.kind = packet->token == receiver->token ? ACK : GRANT;
    reply.token = receiver->token;
    reply.size = 0;
    if (reply.kind == ACK)
        reassemble(protocol->host, receiver, packet);
    from.v4.sin_port = htons(packet->port); /* both families have the port in the same place */
    transmit(protocol->host, protocol->reply_path++ % PATHS, &from, &reply);
}

/* Datagrams and timers */

void protocol_on_datagram(struct protocol *protocol, const union address *from,
                          const uint8_t *datagram, size_t size, int64_t now)
{
    struct sender *sender = LIST_FIRST(&protocol->senders);
    struct packet packet;

    if (!packet_decode(&packet, datagram, size))
        return;
    if (packet.kind == DATA) {
        on_data(protocol, *from, &packet, now);
        return;
    }
    while (sender && sender->session != packet.session)
        sender = LIST_NEXT(sender, link);
    if (!sender)
        return;
    if (packet.kind == ACK)
        on_ack(sender, &packet, now);
    else if (packet.kind == GRANT)
        on_grant(sender, &packet, now);
    fill_cwnd(sender, now);
}

int64_t protocol_deadline(const struct protocol *protocol)
{
    int64_t deadline = NEVER;

    for (struct sender *each = LIST_FIRST(&protocol->senders); each; each = LIST_NEXT(each, link)) {
        deadline = MIN(deadline, loss_time(each));
        deadline = MIN(deadline, give_up_time(each));
    }
    return deadline;
}

void protocol_on_timer(struct protocol *protocol, int64_t now)
{
    for (struct sender *each = LIST_FIRST(&protocol->senders); each; each = LIST_NEXT(each, link)) {
        while (oldest_message(each) && give_up_time(each) <= now)
            complete(each, each->oldest, false);
        while (loss_time(each) <= now)
            on_loss(each, first(&each->in_flight), now);
        fill_cwnd(each, now);
    }
}

struct protocol *protocol_new(const struct protocol_host *host, uint16_t port, size_t mtu)
{
    struct protocol *protocol = allocate(sizeof *protocol);

    protocol->host = host;
    protocol->port = port;
    protocol->fragment_size = mtu - IP_AND_UDP - HEADER_SIZE;
    return protocol;
}

void protocol_free(struct protocol *protocol)
{
    for (struct sender *sender = LIST_FIRST(&protocol->senders), *next; sender; sender = next) {
        next = LIST_NEXT(sender, link);
        for (size_t i = 0; i < WINDOW; i++)
            free(sender->messages[i]);
        free(sender);
    }
    forget_receivers(protocol, NEVER);
    free(protocol);
}
