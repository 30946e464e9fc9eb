/* What happened in a capture, whether or not it broke a rule. */
#ifndef AUDIT_SUMMARY_H
#define AUDIT_SUMMARY_H

#include "common/json.h"
#include "protocols/srd/flows/flow_tracker.h"

struct summary *summary_new(void);
void summary_free(struct summary *summary);

/* A context that the ledger has closed. */
void summary_add(struct summary *summary, const struct context *context);

/* Adds `totals`, `contexts` and `stalls` to the audit. */
void summary_write(struct summary *summary, const struct flow_tracker *tracker, json_t *audit);

#endif
