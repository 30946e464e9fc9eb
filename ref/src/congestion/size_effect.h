/* How a packet's size adds to its round trip. Each hop stores a packet before it forwards it, so on
 * a slow link a large packet takes far longer than a small one, which would look like a queue.
 *
 * The slope is found by linear regression of the change in RTT on the change in size, from each
 * sample to the next. Times are in nanoseconds, and sizes in bytes. */
#ifndef SRD_CONGESTION_SIZE_EFFECT_H
#define SRD_CONGESTION_SIZE_EFFECT_H

struct srd_size_effect {
    float usual_size; /* A moving average. */
    float last_size;  /* That of the last sample's packet. */
    float last_rtt;   /* It is 0 before the first sample. */
    float covariance; /* A moving average of the change in size times that in RTT. */
    float variance;   /* One of the change in size, squared. */
};

/* Returns by how much the RTT of a packet of the usual size has grown, as that size has changed. */
float srd_size_effect_sample(struct srd_size_effect *effect, float size, float rtt);

/* Returns how much longer a packet of that size takes than one of the usual size. */
float srd_size_effect_of(const struct srd_size_effect *effect, float size);

#endif
