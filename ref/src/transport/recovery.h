/* Loss recovery: finds out which packets were lost and queues them for retransmission. It is also
 * where the congestion layer is told what the network did with each packet.
 *
 * Packets on different paths overtake each other all the time, so a gap in the PSNs means nothing.
 * A packet is declared lost in one of two ways (SRD-SEQ-11):
 *
 * - A later packet has been answered, and this one is overdue by more than a reordering window.
 *   This is RACK (RFC 8985), on one list for all paths. The window follows the lateness of the
 *   packets that were overtaken and still arrived. It is therefore short while the paths are equal,
 *   and as long as their difference while they are not.
 * - Its own retransmission timeout (RTO) expires.
 *
 * While a reply is being applied, context->ecn holds what it says of ECN marks. */
#ifndef SRD_TRANSPORT_RECOVERY_H
#define SRD_TRANSPORT_RECOVERY_H

#include "transport/sent_packet.h"

/* A transmission of the packet has just left on that path. */
void srd_recovery_on_sent(struct srd_sent_packet *sent, uint32_t path);

/* The packet is the one that the reply's header answers, so the reply can time it. */
void srd_recovery_sample_rtt(struct srd_sent_packet *sent, const struct srd_packet *reply);

/* The packet is answered only by a range of an ACK. */
void srd_recovery_on_range(const struct srd_sent_packet *sent);

/* The packet has its verdict, by either means. This resolves it, and so frees it. */
void srd_recovery_on_verdict(struct srd_sent_packet *sent);

/* All that a reply said has been applied. */
void srd_recovery_end_reply(struct srd_outbound *context);

/* A copy came after its lease. That is a loss, unless a later copy is on its way. */
void srd_recovery_on_expired(struct srd_sent_packet *sent, const struct srd_packet *reply);

#endif
