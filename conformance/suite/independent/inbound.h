/* A context at its receiver, and the table of them (contexts.md). */
#ifndef INBOUND_H
#define INBOUND_H

#include "device.h"

enum {
    NO_VERDICT = -1
};

/* A peer's address with a token or a nonce. */
struct inbound_key {
    struct srdlab_address address;
    uint64_t number;
};

struct inbound {
    struct device *device;
    struct inbound_key token;
    struct inbound_key nonce;
    uint64_t first_psn;
    uint64_t max_packet;
    bool has_ecn;

    uint64_t used_at;
    struct alarm expiry;
    GList half_open_link;

    uint64_t floor;
    uint8_t *verdicts; /* a ring of `window` entries; NULL while it is half-open */
    uint32_t ce_count;

    /* acks.c */
    GArray *held;
    struct alarm ack_alarm;
};

void inbound_table_init(struct device *device);
void inbound_table_clear(struct device *device);

struct inbound *inbound_by_token(const struct device *device, const struct arrival *arrival);
struct inbound *inbound_by_nonce(const struct device *device, const struct arrival *arrival);

/* A half-open context for that OPEN, or NULL if there is no room. */
struct inbound *inbound_new(struct device *device, const struct arrival *open);

void inbound_establish(struct inbound *inbound);
void inbound_raise_floor(struct inbound *inbound, uint64_t floor);
bool inbound_in_window(const struct inbound *inbound, uint64_t psn);

/* Gives NO_VERDICT for a PSN that has none, or lies outside the window. */
int inbound_verdict(const struct inbound *inbound, uint64_t psn);
void inbound_record(struct inbound *inbound, uint64_t psn, enum status verdict);

#endif
