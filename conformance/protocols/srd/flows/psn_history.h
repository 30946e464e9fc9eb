/* Turns the flow tracker's records of PSNs into the rows of a history. */
#ifndef FLOWS_PSN_HISTORY_H
#define FLOWS_PSN_HISTORY_H

#include "flow_tracker.h"
#include "protocols/history/history.h"

struct history *psn_history_new(guint most_rows);

/* Adds a final record, and returns its flow, or NULL if the history has too many. */
struct history_flow *psn_history_add(struct history *history, const struct context *context,
                                     const struct psn_record *record);

#endif
