#include "clients.h"

#include "bench/node/node.h"
#include "bench/sample/sample.h"
#include "common/monotonic.h"
#include "protocols/srd/codec/wire.h"

enum {
    BATCH = 64,
    SIZE = 64,
};

struct client {
    uint64_t token;
    uint64_t cookie;
    uint64_t psn;
};

struct clients {
    struct node *responder;
    uint32_t rkey;
    size_t empty_size;
    bool is_stateless;
    srd_time now;
    struct prng prng;
    uint32_t count;
    struct client *each;
    size_t batch_size;
    uint32_t senders[BATCH];
    GByteArray *requests[BATCH];
    struct srd_datagram replies[BATCH];
};

/* One packet at a time, as a card takes them, so that no ACK answers several. */
static void serve_batch(struct clients *clients)
{
    struct srd_device *device = clients->responder->device;

    for (size_t i = 0; i < clients->batch_size; i++) {
        const struct srd_address from = node_address(clients->senders[i] + 1);

        srd_device_input(device, ++clients->now, from.ip, clients->requests[i]->data,
                         clients->requests[i]->len);
        if (!srd_device_output(device, clients->now, &clients->replies[i]))
            sample_fail("a packet got no answer");
    }
}

double serve_measured_batch(struct clients *clients);

G_GNUC_NO_INLINE double serve_measured_batch(struct clients *clients)
{
    uint64_t start = monotonic_now();

    serve_batch(clients);
    return (double)(monotonic_now() - start) / SECOND;
}

static void add_request(struct clients *clients, uint32_t sender, struct wire_packet *packet)
{
    packet->f[F_SERVICE_PORT] = SRD_DEFAULT_PORT;
    clients->senders[clients->batch_size] = sender;
    clients->requests[clients->batch_size++] = wire_build(packet);
}

static void add_write(struct clients *clients, uint32_t sender)
{
    static const uint8_t bytes[SIZE];
    struct client *client = &clients->each[sender];
    struct wire_packet write = {
        clients->is_stateless ? WIRE_STATELESS_WRITE : WIRE_WRITE,
        {[F_TOKEN] = client->token,
         [F_PSN] = client->psn++,
         [F_DEST_QP] = 1,
         [F_RKEY] = clients->rkey,
         [F_COOKIE] = client->cookie,
         [F_EXPIRES] = UINT64_MAX},
        {bytes, sizeof bytes},
    };

    add_request(clients, sender, &write);
}

static void read_replies(struct clients *clients)
{
    for (size_t i = 0; i < clients->batch_size; i++) {
        const struct srd_datagram *datagram = &clients->replies[i];
        struct wire_packet reply;

        if (wire_decode_with((struct srdlab_bytes){datagram->bytes, datagram->size},
                             SRDLAB_EXTENSION_STATELESS, &reply) ||
            reply.type == WIRE_RESET || reply.f[F_VERDICT] != WIRE_ACCEPTED)
            sample_fail("a WRITE was not accepted");
        if (reply.type == WIRE_GRANT)
            clients->each[clients->senders[i]] =
                (struct client){reply.f[F_TOKEN], reply.f[F_COOKIE], reply.f[F_PSN]};
        g_byte_array_unref(clients->requests[i]);
    }
    clients->batch_size = 0;
}

/* An ordinary receiver needs an AH for each peer that may WRITE. */
static void open_client(struct clients *clients, uint32_t number)
{
    struct wire_packet open = {WIRE_OPEN, .f = {[F_NONCE] = prng_next(&clients->prng)}};

    if (clients->is_stateless) {
        open.f[F_EXTENSIONS] = SRDLAB_EXTENSION_STATELESS;
        open.f[F_HLEN] = WIRE_STATELESS_HANDSHAKE;
    } else {
        node_add_peer(clients->responder, number + 1);
    }
    add_request(clients, number, &open);
    serve_batch(clients);
    read_replies(clients);
    add_write(clients, number);
    serve_batch(clients);
    read_replies(clients);
}

struct clients *clients_open(uint32_t count, bool is_stateless, uint64_t seed)
{
    struct clients *clients = g_new0(struct clients, 1);
    struct srd_config config = SRD_CONFIG_DEFAULT;

    config.extensions = SRD_EXTENSION_STATELESS;
    config.max_contexts = MAX(count, config.max_contexts);
    clients->responder = node_new_with(0, seed, config);
    node_add_qp(clients->responder, NULL);
    clients->rkey = node_share_memory(clients->responder);
    clients->empty_size = clients->responder->allocated;
    clients->is_stateless = is_stateless;
    clients->prng.state = seed;
    clients->count = count;
    clients->each = g_new0(struct client, count);
    for (uint32_t i = 0; i < count; i++)
        open_client(clients, i);
    return clients;
}

void clients_free(struct clients *clients)
{
    node_free(clients->responder);
    g_free(clients->each);
    g_free(clients);
}

double clients_write(struct clients *clients, uint64_t messages)
{
    double seconds = 0;

    for (uint64_t sent = 0; sent < messages; sent += BATCH) {
        while (clients->batch_size < BATCH)
            add_write(clients, (uint32_t)(prng_next(&clients->prng) % clients->count));
        seconds += serve_measured_batch(clients);
        read_replies(clients);
    }
    return seconds;
}

/* The device keeps freed blocks for up to two seconds, and contexts for ten. */
double clients_bytes_each(struct clients *clients)
{
    for (int i = 0; i < 3; i++, clients->now += SECOND)
        (void)srd_device_output(clients->responder->device, clients->now, clients->replies);
    return (double)(clients->responder->allocated - clients->empty_size) / clients->count;
}
