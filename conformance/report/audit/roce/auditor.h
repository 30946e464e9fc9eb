/* RoCE's part of an audit. */
#ifndef AUDIT_ROCE_AUDITOR_H
#define AUDIT_ROCE_AUDITOR_H

#include "report/audit/common/auditor.h"

/* Both arguments must outlive it. */
struct auditor *roce_auditor_new(struct audit_results *results,
                                 const struct completeness *completeness);

#endif
