/* A context's in-flight limit and rate limit.
 *
 * Once each round trip it scales the limit by the ratio of a target round-trip time to the measured
 * ones. The target is longer for a smaller limit, so senders that share a queue end up with equal
 * limits. Loss counts only when it is heavy, since a little is what a bad path or a noisy
 * link causes. The rate is the limit spread over a round trip, so a limit below one packet works.
 */
#ifndef SRD_CONGESTION_H
#define SRD_CONGESTION_H

#include "baseline.h"
#include "device.h"
#include "rtt.h"

struct srd_round {
    srd_time start;
    srd_time target;
    uint64_t delivered_bytes;
    uint32_t delivered;
    uint32_t lost;
    uint32_t samples;
    uint64_t ratios; /* their sum, in 1,024ths */
    bool used_the_limit;
};

struct srd_congestion {
    uint64_t in_flight; /* bytes */
    uint64_t limit;
    uint32_t packet_size;
    uint32_t smallness; /* 1 / sqrt(the limit in packets), in 1,024ths */
    bool starting;      /* doubling each round */
    struct srd_round round;
    struct srd_baseline baseline;
    srd_time last_cut;

    srd_time paced_from; /* when the last packet was due */
    uint32_t last_size;
    srd_time silent_since; /* the first sending since the last reply, or SRD_NEVER */
    srd_time backed_off_until;
    bool impaired;
};

void srd_congestion_init(struct srd_congestion *cc, uint32_t packet_size, srd_time now);

/* When the next packet may go, or SRD_NEVER if only a reply or a loss can make room. */
srd_time srd_congestion_next_send(const struct srd_congestion *cc, const struct srd_config *config,
                                  const struct srd_rtt *rtt);

/* Whether it is backing off because nothing comes back. */
static inline bool srd_congestion_is_silent(const struct srd_congestion *cc)
{
    return cc->backed_off_until != 0;
}

void srd_congestion_on_send(struct srd_congestion *cc, struct srd_device *device,
                            const struct srd_rtt *rtt, uint32_t size);

/* Bytes are no longer in flight, for whatever reason. */
void srd_congestion_release(struct srd_congestion *cc, uint32_t size);

void srd_congestion_on_loss(struct srd_congestion *cc, srd_time sent);
void srd_congestion_on_delivery(struct srd_congestion *cc, uint32_t size);

/* The latest one of `rtt`, from a packet that was sent at that time. */
void srd_congestion_on_sample(struct srd_congestion *cc, const struct srd_device *device,
                              const struct srd_rtt *rtt, srd_time sent);

/* Call it last for each reply. */
void srd_congestion_on_reply(struct srd_congestion *cc, const struct srd_device *device,
                             const struct srd_rtt *rtt);

#endif
