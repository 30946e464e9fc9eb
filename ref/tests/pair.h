/* Two devices that are joined by a link with a delay, in virtual time. */
#ifndef PAIR_H
#define PAIR_H

#include "codec/packet.h"
#include "fixture.h"
#include "support/list.h"

struct pair {
    struct node *sender;
    struct node *receiver; /* It takes RDMA of either kind, and has a receive WR for each SEND. */
    uint32_t rkey;         /* of all of the receiver's memory */
    srd_time now;
    srd_time delay;            /* in each direction */
    srd_time down_until;       /* Until then, every packet is lost. */
    unsigned data_to_drop;     /* So many of the next data packets are lost. */
    unsigned pending;          /* WRs that are posted and not complete. */
    unsigned failed;           /* WRs that completed without success. */
    struct srd_list in_flight; /* In the order of arrival. */
    void (*on_data)(const struct srd_datagram *datagram); /* Sees each data packet, if not NULL. */
};

struct pair *pair_new(struct srd_config sender, struct srd_config receiver, uint64_t seed);
void pair_free(struct pair *pair);

void pair_post(struct pair *pair, enum srd_opcode opcode, uint32_t size, bool is_stateless);

/* The second stops as soon as no WR is pending. */
void pair_run(struct pair *pair, srd_time duration);
void pair_drain(struct pair *pair, srd_time longest);

#endif
