/* The events that leave a device. They wait here for its latency, and in paused completion queues.
 */
#ifndef OUTPUT_H
#define OUTPUT_H

#include "device.h"

struct qp;

struct departure {
    const struct srdlab_address *to;
    unsigned port_index;
    bool is_ect;
    uint64_t hold; /* how long the packet waits, apart from the latency */
};

/* An event with every optional member absent. */
struct srdlab_event event_new(enum srdlab_event_type type);

/* How long every event takes to leave. It is at most `latency`. */
uint64_t output_delay(const struct device *device);

/* Fills in `service_port`. Gives the packet's length. */
size_t output_packet(struct device *device, struct packet *packet, struct departure departure);

void output_completion(struct qp *qp, struct srdlab_event *event);

/* Reads the completions that waited while the QP was paused. */
void output_resume(struct qp *qp);

/* The reply can take no more events. */
bool output_is_full(const struct device *device);

void output_clear(struct device *device);

#endif
