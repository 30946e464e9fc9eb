/* What a capture shows of one PSN, or of one opening.
 *
 * "Verified" means that it comes from a packet with a correct CRC. A truncated packet has none. */
#ifndef FLOWS_PSN_RECORD_H
#define FLOWS_PSN_RECORD_H

#include "protocols/srd/codec/wire.h"

/* One attempt to send the packet. `lag`, `attempt` and `path` are from its header. */
struct transmission {
    uint64_t frame; /* 0 if only a reply shows that it was sent */
    uint64_t time;
    uint64_t round_trip; /* NEVER unless both it and a reply that names it were seen */
    uint64_t copy_delay; /* until the network's duplicate of it; NEVER if none was seen */
    uint64_t expires;    /* of a STATELESS_WRITE */
    uint16_t port;       /* the UDP source port */
    uint16_t lag;
    uint16_t reply_port; /* 0 unless its replies are verified and all came from one port */
    uint8_t attempt;
    uint8_t path;
    bool is_verified;
    bool is_answered; /* a reply has echoed its attempt */
};

struct psn_record {
    uint64_t psn;
    bool is_used; /* false for an empty place in the context's ring */

    uint64_t content_frame; /* the first verified data packet, which gave the next four; or 0 */
    uint64_t content;       /* its wire_content_digest */
    uint32_t size;
    uint8_t type;
    uint8_t flags;
    bool has_two_contents; /* transmissions differ, so what the receiver got is not known */

    bool has_departed;
    bool is_in_flight;
    uint32_t size_in_flight; /* also known if the packet was truncated */

    uint8_t verdict;
    bool verdict_is_verified; /* it came in an ACK with a correct CRC */
    uint64_t verdict_frame;   /* 0 if none was seen */
    uint64_t verdict_time;

    uint8_t last_attempt;    /* the highest that was seen */
    uint8_t arrived_attempt; /* with a verdict, the lowest that is known to have been answered */
    uint16_t count;          /* of transmissions, in `first` and `later`, in the order seen */
    struct transmission first;
    struct transmission *later;
};

void psn_record_clear(struct psn_record *record);

/* The index must be below the record's `count`. */
struct transmission *psn_record_transmission(const struct psn_record *record, unsigned index);

/* NULL if there is none with that attempt, or if the record is NULL. */
struct transmission *psn_record_find_attempt(const struct psn_record *record, uint64_t attempt);

/* Finds or adds the transmission. Adding one may move the others in memory. */
struct transmission *psn_record_get_attempt(struct psn_record *record, uint64_t attempt);

/* How many transmissions had to be repeated: they or their replies were lost, or they expired. */
unsigned psn_record_losses(const struct psn_record *record);

/* Whether it is one of those, and did not expire. */
bool psn_record_was_lost(const struct psn_record *record, const struct transmission *transmission);

#endif
