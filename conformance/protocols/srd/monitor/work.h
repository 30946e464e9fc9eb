/* A host's send WRs: which packets carry them, and when they may be retried. */
#ifndef MONITOR_WORK_H
#define MONITOR_WORK_H

#include "sender.h"

struct work *work_new(void);
void work_free(struct work *work);

/* A WR is kept until its completion and the host's slack have passed. */
struct wr *work_find(const struct view *view, uint64_t id);

void work_on_call(struct view *view, const struct srdlab_request *request);

/* Ties a new PSN to its WR. */
void work_on_new_flight(struct view *view, struct flight *flight, const struct seen *data);

/* The packet's destination QP accepted it, or answered with RNR. Its WR need not be known. */
void work_on_readiness(struct view *view, const struct flight *flight, bool ready);

void work_sent_datagram(struct view *view, const struct seen *datagram);
void work_on_completed(struct view *view, const struct srdlab_event *completed);

#endif
