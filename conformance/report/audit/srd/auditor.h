/* SRD's part of an audit. */
#ifndef AUDIT_SRD_AUDITOR_H
#define AUDIT_SRD_AUDITOR_H

#include "report/audit/common/auditor.h"

/* Both arguments must outlive it. */
struct auditor *srd_auditor_new(struct audit_results *results,
                                const struct completeness *completeness);

#endif
