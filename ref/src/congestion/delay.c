#include "congestion/delay.h"

#include "support/real.h"

#define HANDSHAKE_SLACK 1.25F /* An OPEN is smaller, and so quicker, than a data packet. */
#define VARIATION_GAIN 0.0625F
#define STEADY_VARIATION 0.004F /* As a part of the RTT. */
#define MAX_LAG 0.5F            /* As a part of the RTT of the packet that overtook. */
#define LAG_DECAY 0.004F        /* In each round. */
#define JITTER_IN_LAGS 1.3F     /* The most jitter that reordering accounts for. */
#define SMALL_JITTER 0.04F      /* The part of the base RTT that is believed without reordering. */
#define CLEAR_FALL 0.018F       /* As a part of the base RTT. */
#define MEAN_WEIGHT 0.55F       /* A round's mean is steadier, and the recent RTT is fresher. */

void srd_delay_init(struct srd_delay *delay, srd_time handshake)
{
    /* Senders that start together may never see the queue empty again, but their OPENs did. */
    *delay = (struct srd_delay){
        .recent = (float)handshake,
        .least = {(float)SRD_NEVER, HANDSHAKE_SLACK * (float)handshake},
        .has_handshake = true,
    };
}

float srd_delay_base(const struct srd_delay *delay)
{
    return srd_lower(delay->least[0], delay->least[1]);
}

/* A queue varies the round trip but keeps the order, so reordering is the sign of jitter. */
static float proven_jitter(const struct srd_delay *delay)
{
    return srd_lower(delay->variation, JITTER_IN_LAGS * delay->lag);
}

/* A slow sender sees no reordering, and would lose to a fast one if it allowed for no jitter. */
float srd_delay_jitter(const struct srd_delay *delay)
{
    float small = srd_lower(delay->variation, SMALL_JITTER * srd_delay_base(delay));

    return srd_higher(proven_jitter(delay), small);
}

bool srd_delay_sample(struct srd_delay *delay, const struct srd_rtt_sample *sample, float gain)
{
    /* A few slow paths are for path selection to mend, and must not slow all down. */
    float leader = (float)(sample->rtt - sample->lag);
    float lag = srd_lower((float)sample->lag, MAX_LAG * leader);
    float rtt = leader + lag;
    float base = srd_delay_base(delay);
    bool is_first = delay->latest == 0;

    if (is_first)
        delay->latest = delay->recent = rtt;
    float difference = srd_higher(rtt - delay->latest, delay->latest - rtt);

    delay->variation = srd_toward(delay->variation, difference, VARIATION_GAIN);
    delay->lag = srd_higher(delay->lag, lag);
    delay->latest = rtt;
    delay->recent = srd_toward(delay->recent, rtt, gain);
    delay->least[0] = srd_lower(delay->least[0], delay->recent);
    delay->sum += rtt;
    delay->count++;
    if (is_first || delay->recent >= base)
        return false;
    return delay->recent + proven_jitter(delay) * srd_root(gain) < base * (1 - CLEAR_FALL);
}

float srd_delay_end_round(struct srd_delay *delay)
{
    float mean = delay->count > 0 ? delay->sum / (float)delay->count : delay->recent;

    delay->lag *= 1 - LAG_DECAY;
    delay->sum = 0;
    delay->count = 0;
    return srd_higher(srd_toward(delay->recent, mean, MEAN_WEIGHT) - srd_delay_base(delay), 0);
}

void srd_delay_end_epoch(struct srd_delay *delay)
{
    delay->least[1] = delay->least[0];
    delay->least[0] = delay->recent;
    delay->has_handshake = false;
}

bool srd_delay_forget_handshake(struct srd_delay *delay)
{
    if (!delay->has_handshake)
        return false;
    delay->least[1] = delay->least[0];
    delay->has_handshake = false;
    return true;
}

bool srd_delay_is_steady(const struct srd_delay *delay)
{
    return delay->variation < STEADY_VARIATION * delay->recent;
}
