/* Both halves of the ECN echo extension (spec/ecn.md). A switch whose queue is growing marks a
 * packet "congestion experienced" (CE, RFC 3168), and the receiver tells the sender.
 *
 * A reply has a flag for its own trigger, which says which path is congested. An ACK also has a
 * running count of marks, like QUIC's (RFC 9000, section 13.4), which says how much congestion
 * there is even if ACKs are lost or reordered. */
#ifndef SRD_TRANSPORT_ECN_H
#define SRD_TRANSPORT_ECN_H

#include "codec/packet.h"

/* What a sender knows of the marks in one context. It stays zero without the extension. */
struct srd_ecn_feedback {
    bool is_negotiated; /* Whether the context has the extension. */
    /* These two describe the latest reply, and are set before loss recovery hears of it. */
    bool marked;        /* The transmission that it names was marked, or a RESPONSE itself was. */
    uint32_t new_marks; /* The marks that no earlier reply told of. It may exceed the PSNs that the
                         * reply resolves, since a duplicate can be marked too. */
    uint32_t ce_count;  /* The highest that an ACK has given, in serial number arithmetic. */
};

/* Makes an ACK or RESPONSE ECN-capable, and lets it say whether its trigger was marked. */
void srd_ecn_echo(struct srd_packet *reply, const struct srd_packet *trigger);

/* Reads what an ACK or RESPONSE says of marks. */
void srd_ecn_on_reply(struct srd_ecn_feedback *feedback, const struct srd_packet *reply);

#endif
