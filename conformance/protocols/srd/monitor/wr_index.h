/* Finds the send WR that a packet carries: a message by its content, and RDMA by its range. */
#ifndef MONITOR_WR_INDEX_H
#define MONITOR_WR_INDEX_H

#include "wr.h"

struct wr_index *wr_index_new(void);
void wr_index_free(struct wr_index *index);

/* What is known of that QP of a peer. It is added if need be. */
struct destination *wr_index_destination(struct host_state *host,
                                         const struct srdlab_address *address, uint64_t qp);

/* A message is a SEND or UD WR. Two that are pending with one content become ambiguous. */
void wr_index_add_message(struct host_state *host, struct wr *wr,
                          const struct srdlab_request *request);
void wr_index_remove_message(struct wr_index *index, const struct wr *wr);

/* If no WR matches the packet, these report the violation and return NULL. */
struct wr *wr_index_find_message(struct host_state *host, const struct host_packet *decoded);
struct wr *wr_index_find_rdma(struct host_state *host, const struct sent_packet *sent,
                              const struct host_packet *data);

#endif
