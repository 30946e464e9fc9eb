#include "congestion/target.h"

#include "support/real.h"

/* The three terms of flow scaling. The first rules for a large window. The last rules for a small
 * one, where it makes each sender keep 0.03 packets in the queue, so that 500 fit a queue of 32. */
#define FOURTH_ROOT_TERM 0.1F
#define SQUARE_ROOT_TERM 0.028F
#define LINEAR_TERM 0.03F
#define MAX_GAP_IN_SCALES 1e9F

/* Flow scaling has to stand out from whatever else varies the round trip. */
#define SCALE_IN_QUEUE_DELAYS 4.0F
#define SCALE_IN_JITTER 8.0F

#define JITTER_BIAS 1.5F     /* How far the least of some samples lies below their mean. */
#define JITTER_DISTRUST 3.0F /* Under congestion, what looks like jitter is probably a queue. */

/* What is added with ECN while there are no marks. */
#define UNMARKED_RTTS 0.1F
#define UNMARKED_GAPS 1.5F
#define UNMARKED_JITTER 3.0F

static float flow_scaling(float scale, float gap)
{
    float inverse_window = srd_lower(gap / scale, MAX_GAP_IN_SCALES);
    float root = srd_root(inverse_window);

    return scale * (FOURTH_ROOT_TERM * srd_root(root) + SQUARE_ROOT_TERM * root +
                    LINEAR_TERM * inverse_window);
}

/* A switch that marks tells when its queue is too long, so until then a longer one is safe. That
 * keeps links busy while flows come and go. The term in `gap` is an additive increase. */
static float unmarked_delay(const struct srd_delay *delay, float gap)
{
    return UNMARKED_RTTS * srd_delay_base(delay) + UNMARKED_GAPS * gap +
           UNMARKED_JITTER * srd_delay_jitter(delay);
}

float srd_target_delay(const struct srd_cc_setup *setup, const struct srd_delay *delay, float gap,
                       float gain, float congestion)
{
    float allowed = (float)setup->config->queue_delay;
    float jitter = srd_delay_jitter(delay) * srd_higher(1 - JITTER_DISTRUST * congestion, 0);
    float scale =
        srd_delay_base(delay) + SCALE_IN_QUEUE_DELAYS * allowed + SCALE_IN_JITTER * jitter;
    float target = allowed + flow_scaling(scale, gap) + JITTER_BIAS * jitter * srd_root(gain);

    return setup->has_ecn ? target + unmarked_delay(delay, gap) * (1 - congestion) : target;
}
