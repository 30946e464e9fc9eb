#include "congestion/size_effect.h"

#include "support/real.h"

#define USUAL_GAIN 0.125F
#define REGRESSION_GAIN 0.01F
#define LEAST_VARIANCE 1024.0F /* Sizes that hardly differ say nothing. */

static float slope_of(const struct srd_size_effect *effect)
{
    return srd_higher(effect->covariance, 0) / (effect->variance + LEAST_VARIANCE);
}

float srd_size_effect_sample(struct srd_size_effect *effect, float size, float rtt)
{
    if (effect->last_rtt == 0)
        effect->usual_size = effect->last_size = size;
    float growth = size - effect->last_size;
    float drift = USUAL_GAIN * (size - effect->usual_size);

    if (growth != 0) {
        float product = growth * (rtt - effect->last_rtt);

        effect->covariance = srd_toward(effect->covariance, product, REGRESSION_GAIN);
        effect->variance = srd_toward(effect->variance, growth * growth, REGRESSION_GAIN);
    }
    effect->last_size = size;
    effect->last_rtt = rtt;
    effect->usual_size += drift;
    return slope_of(effect) * drift;
}

float srd_size_effect_of(const struct srd_size_effect *effect, float size)
{
    return slope_of(effect) * (size - effect->usual_size);
}
