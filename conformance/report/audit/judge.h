/* Shows the monitor a capture's packets, and keeps what it finds. */
#ifndef AUDIT_JUDGE_H
#define AUDIT_JUDGE_H

#include "audit.h"
#include "capture/input.h"

struct judge *judge_new(const struct audit_options *options);
void judge_free(struct judge *judge);

void judge_take(struct judge *judge, const struct observation *observation);

/* False, with the reason, if the capture is plainly not what --complete-at says it is. */
bool judge_was_told_truly(const struct judge *judge, const struct input *input, GError **error);

/* Adds `violations`, `broken`, `checked` and `not_checkable` to the audit, and gives the verdict.
 */
const char *judge_write(const struct judge *judge, const struct input *input, json_t *audit);

#endif
