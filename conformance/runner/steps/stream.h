/* Streams: applications that keep posting WRs in the background, and check the memory that RDMA
 * touched, which the monitor cannot see. */
#ifndef STEPS_STREAM_H
#define STEPS_STREAM_H

#include "script.h"

struct streams *streams_new(void);
void streams_free(struct streams *streams);

void streams_add(struct script *script);

/* Whether the output was a stream's own, which expectations do not see. */
bool streams_observe(struct script *script, struct host *host, const struct srdlab_event *event);

/* Streams from that host go on without the WRs that it lost, and those to it set it up anew. */
void streams_on_restart(struct script *script, const struct host *host);

/* Whether every stream has posted its last WR and checked what came of it. */
bool streams_are_done(const struct streams *streams);

/* Checks that the memory of each stateless stream still holds the last WRITE that succeeded. */
void streams_check_memory(struct script *script);

#endif
