#include "pair.h"

#include "support/number.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

struct flight {
    struct srd_list link;
    struct node *from;
    srd_time arrival;
    size_t size;
    uint8_t bytes[];
};

struct pair *pair_new(struct srd_config sender, struct srd_config receiver, uint64_t seed)
{
    const uint32_t access = SRD_LOCAL_WRITE | SRD_REMOTE_READ | SRD_REMOTE_WRITE | SRD_STATELESS;
    struct pair *pair = calloc(1, sizeof *pair);

    receiver.extensions |= SRD_EXTENSION_STATELESS;
    pair->sender = node_new(sender, seed);
    pair->receiver = node_new(receiver, ~seed);
    pair->delay = 10 * SRD_US;
    srd_list_init(&pair->in_flight);
    node_wr(pair->receiver, pair->sender, SRD_OP_SEND, NULL); /* RDMA needs an AH at the target. */
    cr_assert_eq(srd_region_register(pair->receiver->pd, 0, FIXTURE_MEMORY, access, &pair->rkey),
                 0);
    return pair;
}

static struct flight *next_flight(const struct pair *pair)
{
    return SRD_LIST_FIRST(&pair->in_flight, struct flight, link);
}

static void end_flight(struct flight *flight)
{
    srd_list_remove(&flight->link);
    free(flight);
}

void pair_free(struct pair *pair)
{
    while (next_flight(pair))
        end_flight(next_flight(pair));
    node_free(pair->sender);
    node_free(pair->receiver);
    free(pair);
}

void pair_post(struct pair *pair, enum srd_opcode opcode, uint32_t size, bool is_stateless)
{
    const struct srd_sge from = {0, size, pair->sender->key};
    const struct srd_sge into = {0, size, pair->receiver->key};
    struct srd_send_wr wr = node_wr(pair->sender, pair->receiver, opcode, &from);
    int error = 0;

    wr.rkey = pair->rkey;
    if (is_stateless)
        error = srd_ah_create_stateless(pair->sender->pd, &pair->receiver->config.address, &wr.ah);
    else if (opcode == SRD_OP_SEND)
        error = srd_post_recv(pair->receiver->qp, 0, &into, 1);
    cr_assert(error == 0 && srd_post_send(pair->sender->qp, &wr) == 0);
    pair->pending++;
}

static bool is_lost(struct pair *pair, const struct srd_datagram *datagram)
{
    struct srd_packet packet;

    (void)srd_packet_decode(datagram->bytes, datagram->size, &packet);
    bool is_data = packet.type == SRD_TYPE_SEND || packet.type == SRD_TYPE_WRITE ||
                   packet.type == SRD_TYPE_READ || packet.type == SRD_TYPE_STATELESS_WRITE ||
                   packet.type == SRD_TYPE_STATELESS_READ;

    if (is_data && pair->on_data)
        pair->on_data(datagram);
    if (!is_data || pair->data_to_drop == 0)
        return pair->now < pair->down_until;
    pair->data_to_drop--;
    return true;
}

static void transmit(struct pair *pair, struct node *from)
{
    static struct srd_datagram datagram;
    struct srd_completion completion;

    while (srd_device_output(from->device, pair->now, &datagram)) {
        if (is_lost(pair, &datagram))
            continue;
        struct flight *flight = malloc(sizeof *flight + datagram.size);

        flight->from = from;
        flight->arrival = pair->now + pair->delay;
        flight->size = datagram.size;
        memcpy(flight->bytes, datagram.bytes, datagram.size);
        srd_list_init(&flight->link);
        srd_list_append(&pair->in_flight, &flight->link);
    }
    while (srd_cq_poll(from->cq, &completion, 1) == 1) {
        pair->pending -= from == pair->sender;
        pair->failed += completion.status != SRD_SUCCESS;
    }
}

/* Does all that is due, and returns when more will be. */
static srd_time step(struct pair *pair)
{
    struct flight *flight;

    while ((flight = next_flight(pair)) && flight->arrival <= pair->now) {
        struct node *to = flight->from == pair->sender ? pair->receiver : pair->sender;

        srd_device_input(to->device, pair->now, flight->from->config.address.ip, flight->bytes,
                         flight->size);
        end_flight(flight);
    }
    transmit(pair, pair->sender);
    transmit(pair, pair->receiver);
    srd_time timer = srd_min(srd_device_deadline(pair->sender->device),
                             srd_device_deadline(pair->receiver->device));

    flight = next_flight(pair);
    return srd_max(srd_min(timer, flight ? flight->arrival : SRD_NEVER), pair->now + 1);
}

void pair_run(struct pair *pair, srd_time duration)
{
    for (srd_time end = pair->now + duration; pair->now < end;)
        pair->now = srd_min(step(pair), end);
}

void pair_drain(struct pair *pair, srd_time longest)
{
    srd_time end = pair->now + longest;

    for (srd_time next = step(pair); pair->pending > 0 && next <= end; next = step(pair))
        pair->now = next;
}
