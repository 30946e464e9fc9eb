#include "congestion/delay.h"

#include "support/real.h"

#define HANDSHAKE_SLACK 1.25F /* An OPEN is smaller, and so quicker, than a data packet. */
#define CLEAR_FALL 0.018F     /* As a part of the base RTT. */
#define MEAN_WEIGHT 0.55F     /* A round's mean is steadier, and the recent RTT is fresher. */
#define VARIATION_GAIN 0.04F
#define STEADY_VARIATION 0.004F /* As a part of the RTT. */

/* Jitter */
#define MAX_OVERTAKEN_RTT 1.5F     /* In recent RTTs. */
#define MIN_LAG_IN_VARIATIONS 0.5F /* A pair's smaller lag is not what varies the RTT. */
#define MAX_LAG_IN_VARIATIONS 2.0F
#define JITTER_IN_LAGS 1.3F /* The most jitter that reordering accounts for. */
#define SMALL_JITTER 0.035F /* The part of the base RTT that is believed without reordering. */
#define JITTER_BIAS 3.0F    /* How far the least of many samples lies below their mean. */
#define LAG_DECAY 0.08F     /* In each round. A change of route reorders packets only once. */
#define PRESUMPTION 6.0F    /* It decays to 1 in about 20 rounds. */
#define HEAVY_JITTER 0.25F  /* As a part of the RTT. */
#define HEAVY_JITTER_GAIN 0.125F
#define LASTING_LAG_DECAY 0.002F

/* Sizes */
#define MAX_CORRECTION 16.0F /* The factor by which a correction may shorten a time. */
#define CORRECTION_ERROR 0.6F

enum {
    ROUNDS_OF_LASTING_LAG = 8,
    PAIR_SPACING_DIVISOR = 16,
    MAX_PAIRS = 32,
};

/* Senders that start together may never see the queue empty again, but their OPENs did. Reordering
 * is presumed at first, because a sender that took jitter for a queue would become too slow ever to
 * see any. */
void srd_delay_init(struct srd_delay *delay, srd_time handshake)
{
    *delay = (struct srd_delay){
        .recent = (float)handshake,
        .least = {(float)SRD_NEVER, HANDSHAKE_SLACK * (float)handshake},
        .presumption = PRESUMPTION,
        .has_handshake = true,
    };
}

float srd_delay_base(const struct srd_delay *delay)
{
    return srd_lower(delay->least[0], delay->least[1]);
}

bool srd_delay_is_steady(const struct srd_delay *delay)
{
    return delay->variation < STEADY_VARIATION * delay->recent;
}

/* A queue varies the round trip but keeps the order, so reordering is the sign of jitter. */
float srd_delay_proven_jitter(const struct srd_delay *delay)
{
    return srd_lower(delay->variation, srd_higher(JITTER_IN_LAGS * delay->lag,
                                                  delay->presumption * delay->variation));
}

/* A slow sender sees no reordering, and would lose to a fast one if it allowed for no jitter. */
float srd_delay_jitter(const struct srd_delay *delay)
{
    float small = srd_lower(delay->variation, SMALL_JITTER * srd_delay_base(delay));

    return srd_higher(srd_delay_proven_jitter(delay), small);
}

/* Samples */

static float corrected(float time, float correction)
{
    return srd_higher(time + correction, srd_higher(time / MAX_CORRECTION, 1));
}

/* Returns how much of that RTT comes from the packet's size differing from the usual one. */
static float observe_size(struct srd_delay *delay, float size, float rtt)
{
    float shift = srd_size_effect_sample(&delay->size_effect, size, rtt);
    float effect = srd_size_effect_of(&delay->size_effect, size);

    if (shift != 0) {
        delay->recent = corrected(delay->recent, shift);
        delay->latest = corrected(delay->latest, shift);
        delay->least[0] = corrected(delay->least[0], shift);
        delay->least[1] = corrected(delay->least[1], shift);
    }
    delay->size_spread = srd_toward(delay->size_spread, srd_magnitude(effect), VARIATION_GAIN);
    return effect;
}

static void observe_rtt(struct srd_delay *delay, float rtt, float gain)
{
    if (delay->samples == 0)
        delay->latest = delay->recent = rtt;
    if (delay->samples < UINT8_MAX)
        delay->samples++;
    delay->variation = srd_toward(delay->variation, srd_magnitude(rtt - delay->latest),
                                  srd_higher(1 / (float)delay->samples, VARIATION_GAIN));
    delay->latest = rtt;
    delay->recent = srd_toward(delay->recent, rtt, gain);
    delay->round_sum += rtt;
    delay->round_samples++;
}

static void observe_lag(struct srd_delay *delay, float lag)
{
    delay->lag = srd_higher(delay->lag, srd_lower(lag, MAX_LAG_IN_VARIATIONS * delay->variation));
    delay->was_reordered |= lag > 0;
}

/* A minimum picks out the largest error, so the recent RTT is first raised by its likely error. */
static bool observe_base(struct srd_delay *delay, float size_effect, float gain)
{
    float base = srd_delay_base(delay);
    float jitter = srd_delay_proven_jitter(delay);
    float noise = jitter > 0 ? jitter * srd_root(gain) : 0;
    float error = JITTER_BIAS * noise + CORRECTION_ERROR * gain * srd_magnitude(size_effect);

    delay->least[0] = srd_lower(delay->least[0], delay->recent + error);
    return delay->samples > 1 && delay->recent + error + noise < base * (1 - CLEAR_FALL);
}

bool srd_delay_sample(struct srd_delay *delay, const struct srd_rtt_sample *sample, float gain)
{
    /* A few slow paths are for path selection to mend, and must not slow all down. */
    float leader = (float)(sample->rtt - sample->lag);
    float most = MAX_OVERTAKEN_RTT * srd_higher(leader, delay->recent);
    float rtt = srd_lower((float)sample->rtt, most);
    float size_effect = observe_size(delay, (float)sample->size, rtt);

    if (delay->reordered_rounds > 0 &&
        srd_delay_proven_jitter(delay) > HEAVY_JITTER * delay->recent)
        gain = srd_lower(gain, HEAVY_JITTER_GAIN);
    observe_rtt(delay, corrected(rtt, -size_effect), gain);
    observe_lag(delay, rtt - leader);
    return observe_base(delay, size_effect, gain);
}

/* Packet pairs */

static bool may_be_jitter(const struct srd_delay *delay)
{
    return delay->variation > 2 * srd_delay_proven_jitter(delay) && !srd_delay_is_steady(delay);
}

/* Pairs add to a queue, so they become rarer and rarer. */
bool srd_delay_wants_pair(struct srd_delay *delay)
{
    if (!may_be_jitter(delay) ||
        delay->rounds_since_pair++ < delay->pairs * delay->pairs / PAIR_SPACING_DIVISOR)
        return false;
    delay->rounds_since_pair = 0;
    if (delay->pairs < MAX_PAIRS)
        delay->pairs++;
    return true;
}

/* The queues of different routes reorder packets a little, so a small lag counts only within one
 * path. */
static bool shows_jitter(const struct srd_delay *delay, const struct srd_rtt_sample *sample)
{
    float base = srd_delay_base(delay);
    float lag = (float)sample->lag;
    bool is_base_a_fluke = delay->variation > 2 * base;

    if (lag >= HEAVY_JITTER * delay->recent && delay->variation > HEAVY_JITTER * base)
        return is_base_a_fluke || may_be_jitter(delay);
    return sample->shares_path && lag >= MIN_LAG_IN_VARIATIONS * delay->variation &&
           may_be_jitter(delay);
}

bool srd_delay_reveals_jitter(struct srd_delay *delay, const struct srd_rtt_sample *sample)
{
    if (!shows_jitter(delay, sample))
        return false;
    delay->presumption = PRESUMPTION;
    delay->pairs = 0;
    delay->recent = srd_higher(delay->recent, delay->variation);
    delay->least[0] = delay->least[1] = srd_higher(delay->recent, (float)sample->rtt);
    return true;
}

/* Rounds and epochs */

static void age_lag(struct srd_delay *delay, bool hides_jitter)
{
    if (delay->was_reordered && delay->reordered_rounds < UINT8_MAX)
        delay->reordered_rounds++;
    delay->was_reordered = false;
    if (hides_jitter)
        return;
    bool is_lasting = delay->reordered_rounds >= ROUNDS_OF_LASTING_LAG;

    delay->lag *= 1 - (is_lasting ? LASTING_LAG_DECAY : LAG_DECAY);
    delay->presumption *= 1 - LAG_DECAY;
    if (delay->lag < 1)
        delay->lag = 0;
    if (delay->presumption < 1 / (PRESUMPTION * PRESUMPTION * PRESUMPTION))
        delay->presumption = 0;
}

float srd_delay_end_round(struct srd_delay *delay, bool hides_jitter)
{
    uint32_t count = delay->round_samples;
    float mean = count > 0 ? delay->round_sum / (float)count : delay->recent;

    age_lag(delay, hides_jitter);
    delay->round_sum = 0;
    delay->round_samples = 0;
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
