/* Checks a capture's SRD packets. The passive checker does, except that those of the device of
 * --complete-at go to the full monitor. */
#ifndef AUDIT_CHECKS_H
#define AUDIT_CHECKS_H

#include "protocols/srd/flows/flow_tracker.h"
#include "report/audit/common/auditor.h"

struct checks *checks_new(struct findings *findings, const struct completeness *completeness);
void checks_free(struct checks *checks);

/* Checks a packet that the flow tracker has identified and not yet recorded. */
void checks_feed(struct checks *checks, const struct observation *observation);

/* False, with the reason, if the capture is plainly not what --complete-at says it is. */
bool checks_finish(struct checks *checks, GError **error);

uint64_t checks_tunnel_messages(const struct checks *checks);

#endif
