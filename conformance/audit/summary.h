/* What happened in a capture, whether or not it broke a rule. */
#ifndef AUDIT_SUMMARY_H
#define AUDIT_SUMMARY_H

#include "base/json.h"
#include "ledger/ledger.h"

struct summary *summary_new(void);
void summary_free(struct summary *summary);

/* A context that the ledger has closed. */
void summary_add(struct summary *summary, const struct context *context);

/* Adds `totals`, `contexts` and `stalls` to the audit. */
void summary_write(struct summary *summary, const struct ledger *ledger, json_t *audit);

#endif
