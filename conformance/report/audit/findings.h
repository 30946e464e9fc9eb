/* Shows the monitor a capture's packets, and keeps what it finds. */
#ifndef AUDIT_FINDINGS_H
#define AUDIT_FINDINGS_H

#include "audit.h"
#include "capture/input.h"

struct findings *findings_new(const struct audit_options *options);
void findings_free(struct findings *findings);

void findings_feed(struct findings *findings, const struct observation *observation);

/* False, with the reason, if the capture is plainly not what --complete-at says it is. */
bool findings_check_completeness(const struct findings *findings, const struct input *input,
                                 GError **error);

/* Adds `violations`, `broken`, `checked` and `not_checkable` to the audit, and gives the verdict.
 */
const char *findings_write(const struct findings *findings, const struct input *input,
                           json_t *audit);

#endif
