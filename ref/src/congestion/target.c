#include "congestion/target.h"

#include "support/real.h"

/* The three terms of flow scaling. The first rules for a large window. The last rules for a small
 * one, where it makes each sender keep 0.03 packets in the queue, so that 500 fit a queue of 32. */
#define FOURTH_ROOT_TERM 0.07F
#define SQUARE_ROOT_TERM 0.028F
#define LINEAR_TERM 0.03F
#define MAX_GAP_IN_SCALES 1e9F

/* Flow scaling has to stand out from whatever else varies the round trip. */
#define SCALE_IN_QUEUE_DELAYS 4.0F
#define SCALE_IN_JITTER 6.5F
#define SCALE_IN_SIZE_SPREAD 200.0F
#define NEGLIGIBLE_SIZE_SPREAD 0.035F /* In base RTTs, as is the next. */
#define MAX_SCALE_FOR_SIZES 3.0F

#define JITTER_DISTRUST 3.0F    /* Under congestion, what looks like jitter is probably a queue. */
#define SPRAYING_ALLOWANCE 0.5F /* With more, the longer queues vary enough to raise it again. */

/* What is added with ECN while there are no marks. */
#define UNMARKED_GAPS 2.5F
#define UNMARKED_JITTER 3.0F

static float flow_scaling(float scale, float gap)
{
    float inverse_window = srd_lower(gap / scale, MAX_GAP_IN_SCALES);
    float root = srd_root(inverse_window);

    return scale * (FOURTH_ROOT_TERM * srd_root(root) + SQUARE_ROOT_TERM * root +
                    LINEAR_TERM * inverse_window);
}

/* The time of which the target is a part: the base RTT, lengthened where the RTT is noisy. */
static float scale_of(const struct srd_delay *delay, float queue_delay, float jitter)
{
    float base = srd_delay_base(delay);
    float spread = delay->size_spread - NEGLIGIBLE_SIZE_SPREAD * base;
    float sizes = srd_clamp(SCALE_IN_SIZE_SPREAD * spread, 0, MAX_SCALE_FOR_SIZES * base);

    return base + sizes + SCALE_IN_QUEUE_DELAYS * queue_delay + SCALE_IN_JITTER * jitter;
}

/* A small window averages few samples, so its base RTT is low by about the jitter. A large one is
 * sprayed over routes with queues of their own, and cannot fill them all if their mean is tiny. */
static float jitter_allowance(const struct srd_delay *delay, float jitter, float gain)
{
    float between_routes = srd_lower(srd_delay_proven_jitter(delay), jitter);

    return (jitter - between_routes / 2) * srd_root(gain) +
           SPRAYING_ALLOWANCE * between_routes * (1 - gain);
}

/* A switch that marks tells when its queue is too long, so until then a longer one is safe. That
 * keeps links busy while flows come and go. The term in `gap` is an additive increase. */
static float unmarked_allowance(const struct srd_delay *delay, float gap)
{
    return UNMARKED_GAPS * gap + UNMARKED_JITTER * srd_delay_jitter(delay);
}

float srd_target_delay(const struct srd_cc_setup *setup, const struct srd_delay *delay, float gap,
                       float gain, float congestion)
{
    float queue_delay = (float)setup->config->queue_delay;
    float jitter = srd_delay_jitter(delay) * srd_higher(1 - JITTER_DISTRUST * congestion, 0);
    float target = queue_delay + flow_scaling(scale_of(delay, queue_delay, jitter), gap) +
                   jitter_allowance(delay, jitter, gain);

    return setup->has_ecn ? target + unmarked_allowance(delay, gap) * (1 - congestion) : target;
}
