/* The receiving application of a stream: it keeps receive WRs posted on a host's first QP. */
#ifndef STEPS_BUFFERS_H
#define STEPS_BUFFERS_H

#include "script.h"

struct buffers *buffers_new(void);
void buffers_free(struct buffers *buffers);

/* Keeps `count` more posted, and from now on replaces each that long after its use. */
void buffers_add(struct script *script, struct buffers *buffers, struct host *host, uint64_t count,
                 uint64_t repost_after);

/* Whether the receive completion was for one of these. */
bool buffers_observe(struct script *script, struct buffers *buffers, const struct host *host,
                     const struct srdlab_event *received);

void buffers_on_restart(struct script *script, struct buffers *buffers, const struct host *host);

#endif
