/* Shared by the files of RoCE's auditor. */
#ifndef AUDIT_ROCE_STATE_H
#define AUDIT_ROCE_STATE_H

#include "auditor.h"
#include "protocols/roce/flows/rows.h"
#include "protocols/roce/flows/scan.h"
#include "protocols/roce/monitor/passive_checker.h"
#include "report/audit/common/writing.h"

struct roce_auditor {
    struct auditor base;
    struct audit_results *results;
    struct roce_scan *scan;
    struct roce_checker checker;
    const struct roce_connection *current; /* the one that is being checked, or NULL */
    bool has_seen_complete_device;
    uint64_t unmatched; /* responses that belong to no connection */
    uint64_t others;    /* packets of other kinds of QP, and with unknown opcodes */
    uint64_t connections;
    uint64_t without_responses; /* these four count connections too */
    uint64_t far_from_requester;
    uint64_t assumed_at_requester;
    uint64_t without_timeline;
    struct roce_counts totals;
    GArray *listed; /* of struct roce_metrics, the most troubled first */
};

/* causes.c */
void roce_find_causes(struct roce_auditor *auditor, const struct roce_connection *connection);
void roce_explain_blind_spots(const struct roce_auditor *auditor);

/* writers.c */
void roce_add_counts(const struct auditor *base, GString *phrase, GString *lines);
void roce_add_details(const struct auditor *base, GString *text);
void roce_add_json(const struct auditor *base, json_t *json);

#endif
