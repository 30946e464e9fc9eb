/* The checks of a single packet, which the monitor and the passive checker share. */
#ifndef MONITOR_PACKET_CHECKS_H
#define MONITOR_PACKET_CHECKS_H

#include "protocols/monitor/check.h"
#include "protocols/srd/codec/describe.h"

enum {
    /* SRD-PATH-5: how many successive transmissions of a packet one port may answer. */
    LONGEST_REPLY_RUN = 7,
};

/* For the message of a violation. */
#define VERDICT(verdict) (wire_verdict_name(verdict).text)
#define TYPE(holder) wire_type_name((holder)->packet.type)

/* Such as "a SEND with PSN +3". The PSN is given in full if `first_psn` is NEVER. */
struct label packet_name(const struct wire_packet *packet, uint64_t first_psn);

/* Whether the receiver that sent this GRANT serves data packets of that type. */
bool grant_offers_type(const struct wire_packet *grant, enum wire_type type);

/* Checks a data packet against the limits in its context's GRANT. `own_max_packet` is the largest
 * packet that the sender's own MTU allows. */
void packet_check_against_grant(struct checker *checker, const struct wire_packet *grant,
                                const struct wire_packet *data, uint64_t own_max_packet);

/* Checks the format of a datagram that the host sent. `problem` and `packet` are wire_decode's
 * results, and `extensions` are those that it may use. Returns false if it is malformed. */
bool packet_check_format(struct checker *checker, struct srdlab_bytes datagram, const char *problem,
                         const struct wire_packet *packet, uint64_t extensions);

/* Checks an ACK in a context with those extensions. */
void packet_check_ce_count_is_there(struct checker *checker, const struct wire_packet *ack,
                                    uint64_t extensions);

/* Checks the extensions of a GRANT against those that its OPEN asked for. */
void packet_check_granted(struct checker *checker, uint64_t granted, uint64_t asked);

#endif
