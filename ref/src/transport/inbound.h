/* An inbound context: a receiver's reliability state for one sender, which is the second state
 * machine of spec/contexts.md. It remembers the verdict on each PSN from the floor up, so that a
 * duplicate gets the same verdict and is not delivered again. */
#ifndef SRD_TRANSPORT_INBOUND_H
#define SRD_TRANSPORT_INBOUND_H

#include "support/psn_map.h"
#include "transport/reply.h"

struct srd_inbound {
    struct srd_entry by_token;      /* In device->inbound, where data packets find it. */
    struct srd_entry by_nonce;      /* In device->openings, where a repeated OPEN finds it. */
    struct srd_list half_open_link; /* In device->half_open until the first data packet. */
    struct srd_timer timer;         /* Destroys the context once it has been idle. */
    srd_time last_used;             /* When the latest OPEN or data packet in the window came. */
    uint64_t first_psn;             /* What its GRANT gives as the first PSN. */
    struct srd_address address;     /* The sender's. */
    uint16_t extensions;            /* The SRD_EXTENSION_ bits that its GRANT gives. */
    uint32_t ce_count; /* With ECN echo, the marked SENDs and WRITEs so far. It wraps. */

    /* The sliding window: floor <= accepted_end <= end <= floor + config.window. */
    uint64_t floor;              /* The highest floor that the sender has given. */
    uint64_t accepted_end;       /* Every PSN in [floor, accepted_end) is accepted. */
    uint64_t end;                /* No PSN from here up has a verdict. */
    struct srd_psn_map verdicts; /* Those in [accepted_end, end). Usually there are none. */

    struct srd_reply *unsent_ack; /* The queued ACK that further packets may join, or NULL. */
};

/* Returns NULL if no context has that address and token. */
static inline struct srd_inbound *
srd_inbound_find(const struct srd_device *device, const struct srd_address *address, uint64_t token)
{
    return SRD_TABLE_FIND(&device->inbound, address, token, struct srd_inbound, by_token);
}

/* Creates a half-open context for that opening. Returns NULL if there is no room or no memory. */
struct srd_inbound *srd_inbound_create(struct srd_device *device, const struct srd_address *from,
                                       const struct srd_packet *open);

/* Forgets the verdicts below a floor that the sender has given, unless it is old news (SRD-RCV-1).
 */
void srd_inbound_raise_floor(struct srd_device *device, struct srd_inbound *context,
                             uint64_t floor);

/* Moves accepted_end past the accepted PSNs that follow it. Call it after adding a verdict. */
void srd_inbound_extend_accepted(struct srd_device *device, struct srd_inbound *context);

#endif
