/* What a region's bytes must be, given the WRITEs that were accepted (SRD-RDMA-2, SRD-RDMA-3,
 * SRD-STL-8), and so what a READ has to return (SRD-RDMA-7).
 *
 * A byte is not checked while a WRITE may be changing it. Nor is it after two WRITEs that the host
 * may have placed in either order, or after one whose verdict was never seen. */
#ifndef MONITOR_MEMORY_H
#define MONITOR_MEMORY_H

#include "host_state.h"

struct memory;

/* One WRITE packet, from its arrival until its bytes are certain. */
struct placement;

struct memory *memory_new(struct srdlab_bytes content);
void memory_free(struct memory *memory);

/* The bytes lie within the memory. End each placement once, with the packet's verdict, or with
 * NEVER if that was not shown. */
struct placement *placement_begin(struct host_state *host, struct memory *memory, uint64_t offset,
                                  struct srdlab_bytes bytes, bool is_stateless);
void placement_end(struct host_state *host, struct placement *placement, uint64_t verdict);

void memory_check_response(struct host_state *host, const char *rule, const struct memory *memory,
                           uint64_t offset, struct srdlab_bytes bytes, const char *psn);

/* The host has answered a `peek`. */
void memory_check_peek(struct host_state *host, const struct memory *memory,
                       const struct srdlab_request *request, const struct srdlab_reply *reply);

#endif
