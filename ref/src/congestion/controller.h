/* A context's congestion controller. It is delay-based, and paces its packets.
 *
 * Once each round trip it scales the congestion window (cwnd) by the ratio of a target RTT to the
 * measured ones. The target is longer for a smaller cwnd (flow scaling, as in Swift, Kumar et al.,
 * 2020), so senders that share a queue end up with equal windows. Loss counts only when it is
 * heavy, since a bad path or a noisy link causes a little. The pacer spreads cwnd over a round
 * trip, so a cwnd below one packet works too. */
#ifndef SRD_CONGESTION_CONTROLLER_H
#define SRD_CONGESTION_CONTROLLER_H

#include "congestion/base_rtt.h"
#include "congestion/rtt.h"

/* What has been measured in the current round, which lasts about one RTT. */
struct srd_round {
    srd_time start;           /* When the round began. */
    srd_time target;          /* The target RTT, fixed at the round's first sample. */
    uint64_t delivered_bytes; /* The bytes of the packets that got a verdict. */
    uint32_t delivered;       /* The number of those packets. */
    uint32_t lost;            /* The packets that were declared lost. */
    uint32_t samples;         /* The number of RTT samples. */
    uint64_t ratios;          /* The sum of target / sample over them, in 1,024ths. */
    bool was_cwnd_limited;    /* Whether half of cwnd was ever in flight. If not, it cannot grow. */
};

struct srd_cc {
    uint64_t bytes_in_flight; /* Sent, and neither resolved nor declared lost. */
    uint64_t cwnd;            /* No packet leaves while this many bytes are in flight. */
    uint32_t packet_size;     /* The context's largest packet, in bytes. */
    uint32_t flow_scaling;    /* 1 / sqrt(cwnd in packets), in 1,024ths. */
    bool slow_start;          /* Whether cwnd doubles each round. */
    struct srd_round round;   /* The measurements for the next change of cwnd. */
    struct srd_base_rtt base; /* The RTT without queueing. */
    srd_time last_decrease;   /* The RTTs and losses of packets sent before this are ignored. */

    srd_time paced_from;       /* When the pacer had the last packet due. */
    uint32_t last_size;        /* That packet's size, which sets the gap after it. */
    srd_time silent_since;     /* The first transmission since the last reply, or SRD_NEVER. */
    srd_time backed_off_until; /* While no replies come, when the next packet may go. Else 0. */
    bool impaired;             /* Whether no reply has come for several RTOs. */
};

void srd_cc_init(struct srd_cc *cc, uint32_t packet_size, srd_time now);

/* Returns when the next packet may go, or SRD_NEVER if only a reply or a loss can make room. */
srd_time srd_cc_next_send(const struct srd_cc *cc, const struct srd_config *config,
                          const struct srd_rtt *rtt);

/* Whether it is backing off because no replies come. */
static inline bool srd_cc_is_silent(const struct srd_cc *cc)
{
    return cc->backed_off_until != 0;
}

/* Puts `size` bytes in flight. Returns true if the context has just become impaired. */
bool srd_cc_on_send(struct srd_cc *cc, const struct srd_config *config, const struct srd_rtt *rtt,
                    srd_time now, uint32_t size);

/* Takes bytes out of flight, whether they were delivered, lost or given up. */
void srd_cc_release(struct srd_cc *cc, uint32_t size);

/* These count a packet for the round. They do not release its bytes. */
void srd_cc_on_loss(struct srd_cc *cc, srd_time sent_at);
void srd_cc_on_delivery(struct srd_cc *cc, uint32_t size);

/* Takes the latest sample of `rtt`, which came from a packet that was sent at that time. */
void srd_cc_on_sample(struct srd_cc *cc, const struct srd_config *config, const struct srd_rtt *rtt,
                      srd_time sent_at);

/* Is called last for each reply, and adjusts cwnd if the round is over. */
void srd_cc_on_reply(struct srd_cc *cc, const struct srd_config *config, const struct srd_rtt *rtt,
                     srd_time now);

#endif
