/* The congestion controller of a context: slow start and AIMD as in RFC 5681, with the timeout of
 * RFC 6298. The window counts packets. Below one packet, pacing sets the rate (paths.md). */
#ifndef CONGESTION_H
#define CONGESTION_H

#include "device.h"

struct congestion {
    const struct device *device;
    double window;
    bool is_slow_start;
    uint64_t in_flight;
    uint64_t reduced_at;
    uint64_t paced_until;
    uint64_t smoothed_rtt; /* 0 before the first sample */
    uint64_t rtt_variation;
    uint64_t least_rtt;
    uint64_t peer_ack_delay;
};

void congestion_init(struct congestion *congestion, const struct device *device);

/* When the next packet may leave, or NEVER while the window is full. */
uint64_t congestion_send_time(const struct congestion *congestion);

void congestion_sent(struct congestion *congestion);
void congestion_sample(struct congestion *congestion, uint64_t rtt);

/* Whether the round trip shows a standing queue, or is too long for SRD-WR-10 to apply. */
bool congestion_sees_queue(const struct congestion *congestion);

/* A packet was answered without a retransmission. It still counts as in flight. */
void congestion_delivered(struct congestion *congestion, uint64_t sent_at);

/* A packet that left then was lost or marked. */
void congestion_reduce(struct congestion *congestion, uint64_t sent_at);

/* The timeout of a packet that has had that many transmissions. `jitter` is any number. */
uint64_t congestion_timeout(const struct congestion *congestion, uint64_t transmissions,
                            uint64_t jitter);

#endif
