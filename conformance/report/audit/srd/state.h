/* Shared by SRD's auditor and its two writers. */
#ifndef AUDIT_SRD_STATE_H
#define AUDIT_SRD_STATE_H

#include "auditor.h"
#include "checks.h"
#include "protocols/srd/scan/scan.h"
#include "summary.h"

struct srd_auditor {
    struct auditor base;
    struct audit_results *results;
    struct flow_tracker *tracker;
    struct scan *scan;
    struct checks *checks;
    struct summary *summary;
    struct blind_spots blind_spots;
    uint64_t ud_packets;
};

void srd_add_counts(const struct auditor *base, GString *phrase, GString *lines);
void srd_add_details(const struct auditor *base, GString *text);
void srd_add_json(const struct auditor *base, json_t *json);

#endif
