#include "congestion.h"

#define WINDOW_LEAST (1.0 / 256)

/* Below one packet, adding a packet in each round trip would be far too much. */
#define SMALL_WINDOW_GROWTH 1.25

/* With two, one packet that never gets through does not stop all others (SRD-SEQ-8). */
#define FLIGHT_LEAST 2.0

/* Pacing runs ahead of the window, so that the window is what limits the rate. */
#define PACING_GAIN 2.0

enum {
    RTT_WEIGHT = 8,
    VARIATION_WEIGHT = 4,
    JITTER_SHARE = 4
};

void congestion_init(struct congestion *congestion, const struct device *device)
{
    *congestion = (struct congestion){
        .device = device,
        .window = (double)device->choices->initial_window,
        .is_slow_start = true,
        .least_rtt = NEVER,
    };
}

uint64_t congestion_send_time(const struct congestion *congestion)
{
    if ((double)congestion->in_flight + 1 > MAX(congestion->window, FLIGHT_LEAST))
        return NEVER;
    return congestion->paced_until;
}

static uint64_t pacing_gap(const struct congestion *congestion)
{
    double gap = (double)congestion->smoothed_rtt / congestion->window;

    if (congestion->window >= FLIGHT_LEAST)
        gap = congestion->device->choices->paces ? gap / PACING_GAIN : 0;
    return MIN((uint64_t)gap, congestion->device->timers.rto_max / 2);
}

void congestion_sent(struct congestion *congestion)
{
    congestion->in_flight++;
    congestion->paced_until = congestion->device->clock.now + pacing_gap(congestion);
}

void congestion_sample(struct congestion *congestion, uint64_t rtt)
{
    uint64_t smoothed = congestion->smoothed_rtt;
    uint64_t error = rtt > smoothed ? rtt - smoothed : smoothed - rtt;

    congestion->least_rtt = MIN(congestion->least_rtt, rtt);
    if (smoothed == 0) {
        congestion->smoothed_rtt = rtt;
        congestion->rtt_variation = rtt / 2;
        return;
    }
    congestion->rtt_variation =
        ((VARIATION_WEIGHT - 1) * congestion->rtt_variation + error) / VARIATION_WEIGHT;
    congestion->smoothed_rtt = ((RTT_WEIGHT - 1) * smoothed + rtt) / RTT_WEIGHT;
}

bool congestion_sees_queue(const struct congestion *congestion)
{
    uint64_t rtt = congestion->smoothed_rtt;

    return rtt * 2 / 3 > congestion->least_rtt || rtt >= congestion->device->timers.rto_max;
}

void congestion_delivered(struct congestion *congestion, uint64_t sent_at)
{
    /* A window that is mostly unused has not been shown to be safe. */
    bool is_used = 4 * (double)congestion->in_flight >= congestion->window;

    if (!is_used || sent_at < congestion->reduced_at)
        return;
    if (congestion->is_slow_start)
        congestion->window += 1;
    else if (congestion->window < FLIGHT_LEAST)
        congestion->window *= SMALL_WINDOW_GROWTH;
    else
        congestion->window += 1 / congestion->window;
}

/* SRD-CC-3. The losses of one flight count once. */
void congestion_reduce(struct congestion *congestion, uint64_t sent_at)
{
    double kept = (double)congestion->device->choices->decrease_percent / 100;

    if (sent_at < congestion->reduced_at)
        return;
    if (congestion->is_slow_start)
        kept /= 2; /* the window has doubled since the lost packet left */
    congestion->window = MAX(congestion->window * kept, WINDOW_LEAST);
    congestion->is_slow_start = false;
    congestion->reduced_at = congestion->device->clock.now;
}

/* SRD-SEQ-11: only time shows a loss, and the margin allows for routes of different lengths. */
static uint64_t first_timeout(const struct congestion *congestion)
{
    const struct choices *choices = congestion->device->choices;
    uint64_t rtt = congestion->smoothed_rtt;
    uint64_t margin = MAX(choices->rto_variations * congestion->rtt_variation, rtt / 2);

    if (rtt == 0)
        return choices->rto_initial + congestion->peer_ack_delay;
    return MAX(rtt + margin, choices->rto_min) + congestion->peer_ack_delay;
}

/* SRD-SEQ-7 allows for a round trip above `rto_max`, where a timeout of `rto_max` would repeat
 * every packet (SRD-CC-3). */
static uint64_t timeout_ceiling(const struct congestion *congestion)
{
    uint64_t for_round_trip =
        MIN(2 * congestion->smoothed_rtt, device_longest_retry(congestion->device));

    return MAX(congestion->device->timers.rto_max, for_round_trip);
}

uint64_t congestion_timeout(const struct congestion *congestion, uint64_t transmissions,
                            uint64_t jitter)
{
    uint64_t ceiling = timeout_ceiling(congestion);
    uint64_t timeout = first_timeout(congestion);

    for (uint64_t i = 1; i < transmissions && timeout < ceiling; i++)
        timeout *= 2;
    timeout = MIN(timeout, ceiling);
    /* SRD-CC-7: senders that lost together should not retry together. */
    if (transmissions > 1)
        timeout -= jitter % (timeout / JITTER_SHARE + 1);
    return timeout;
}
