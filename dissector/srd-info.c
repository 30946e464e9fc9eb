// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-info.h"

#include <wsutil/utf8_entities.h>

#include "srd-rules.h"

enum {
    MAX_RANGES_SHOWN = 4
};

typedef struct {
    column_info *columns;
    const srd_packet_t *packet;
    const srd_analysis_t *origin; // Of relative PSNs, or NULL to show them as they are.
} line_t;

// A relative PSN always has a sign, so it cannot be taken for one on the wire.
static void append_psn(const line_t *line, const char *prefix, uint64_t psn)
{
    if (line->origin != NULL) {
        col_append_fstr(line->columns, COL_INFO, "%s%+" PRId64, prefix,
                        srd_relative(line->origin, psn));
    } else {
        col_append_fstr(line->columns, COL_INFO, "%s%" PRIu64, prefix, psn);
    }
}

static void append_decimal(const line_t *line, const char *label, srd_field_t field)
{
    if (srd_has(line->packet, field)) {
        col_append_fstr(line->columns, COL_INFO, "%s%" PRIu64, label, line->packet->value[field]);
    }
}

static void append_hex(const line_t *line, const char *label, srd_field_t field)
{
    if (srd_has(line->packet, field)) {
        col_append_fstr(line->columns, COL_INFO, "%s0x%" PRIx64, label, line->packet->value[field]);
    }
}

static void append_verdict(const line_t *line, const char *prefix, uint8_t verdict)
{
    const char *name = try_val_to_str(verdict, srd_verdict_names);
    if (name != NULL) {
        col_append_fstr(line->columns, COL_INFO, "%s%s", prefix, name);
    } else {
        col_append_fstr(line->columns, COL_INFO, "%sverdict_%u", prefix, verdict);
    }
}

static void append_ranges(const line_t *line)
{
    const srd_packet_t *packet = line->packet;
    uint64_t floor = packet->value[SRD_F_FLOOR];
    for (int i = 0; i < MIN(packet->range_count, MAX_RANGES_SHOWN); i++) {
        const srd_range_t *range = &packet->ranges[i];
        append_psn(line, i == 0 ? " Ranges=" : ",", floor + range->first);
        if (range->last != range->first) {
            append_psn(line, "..", floor + range->last);
        }
        if (range->verdict != SRD_ACCEPTED) {
            append_verdict(line, ":", range->verdict);
        }
    }
    if (packet->range_count > MAX_RANGES_SHOWN) {
        col_append_fstr(line->columns, COL_INFO, " and %d more",
                        packet->range_count - MAX_RANGES_SHOWN);
    }
}

static void append_extensions(const line_t *line)
{
    const srd_packet_t *packet = line->packet;
    uint16_t extensions = srd_extensions(packet);
    if (extensions == SRD_ECN_ECHO) {
        col_append_str(line->columns, COL_INFO, " Extensions=ECN");
    } else if (extensions == SRD_STATELESS) {
        col_append_str(line->columns, COL_INFO, " Extensions=Stateless");
    } else if (extensions != 0) {
        col_append_fstr(line->columns, COL_INFO, " Extensions=0x%x", extensions);
    }
    if ((packet->flags & SRD_FLAG_MARKED) != 0) {
        col_append_str(line->columns, COL_INFO, " Marked");
    }
    if (packet->value[SRD_F_CE_COUNT] != 0) {
        append_decimal(line, " CE=", SRD_F_CE_COUNT);
    }
}

static void append_fields(const line_t *line)
{
    const srd_packet_t *packet = line->packet;
    if (packet->type == SRD_GRANT || packet->type == SRD_RESET) {
        append_hex(line, " Token=", SRD_F_TOKEN);
    } else if (srd_has(packet, SRD_F_PSN)) {
        append_psn(line, " PSN=", packet->value[SRD_F_PSN]);
    }
    append_hex(line, " Nonce=", SRD_F_NONCE);
    append_decimal(line, " Window=", SRD_F_WINDOW);
    if (srd_has(packet, SRD_F_VERDICT)) {
        append_verdict(line, " ", (uint8_t)packet->value[SRD_F_VERDICT]);
    }
    if (packet->value[SRD_F_ATTEMPT] != 0) {
        append_decimal(line, " Attempt=", SRD_F_ATTEMPT);
    }
    append_extensions(line);
    append_ranges(line);
    if (srd_has(packet, SRD_F_SRC_QP)) {
        append_decimal(line, " QP=", SRD_F_SRC_QP);
        append_decimal(line, UTF8_RIGHTWARDS_ARROW, SRD_F_DEST_QP);
    }
    append_hex(line, " Address=", SRD_F_ADDRESS);
    append_decimal(line, " Extent=", SRD_F_EXTENT);
    append_decimal(line, " Expires=", SRD_F_EXPIRES);
    append_decimal(line, " Clock=", SRD_F_CLOCK);
    append_hex(line, " Immediate=", SRD_F_IMMEDIATE);
    if (packet->has_body && srd_has_payload(packet)) {
        col_append_fstr(line->columns, COL_INFO, " Len=%d", packet->body_size);
    }
}

static void append_findings(column_info *columns, const srd_packet_t *packet,
                            const srd_analysis_t *analysis)
{
    if (packet->cause != SRD_WELL_FORMED) {
        col_append_fstr(columns, COL_INFO, "[Malformed: %s] ",
                        val_to_str_const(packet->cause, srd_cause_names, "unknown"));
    }
    uint32_t violations = srd_violations(packet, analysis);
    for (int rule = 0; rule < SRD_RULE_COUNT; rule++) {
        if ((violations >> rule & 1) != 0) {
            col_append_fstr(columns, COL_INFO, "[%s] ", srd_rule_texts[rule].requirement);
        }
    }
    if (analysis == NULL) {
        return;
    }
    if (srd_is_lost(packet, analysis)) {
        col_append_str(columns, COL_INFO, "[Lost] ");
    }
    if (analysis->duplicate_of != 0) {
        col_append_str(columns, COL_INFO, "[Duplicate] ");
    } else if (analysis->spurious) {
        col_append_str(columns, COL_INFO, "[Spurious retransmission] ");
    } else if (analysis->retransmission) {
        col_append_str(columns, COL_INFO, "[Retransmission] ");
    }
}

void srd_info_append(column_info *columns, const srd_packet_t *packet,
                     const srd_analysis_t *analysis, bool relative_psns)
{
    if (columns == NULL) {
        return;
    }
    line_t line = {columns, packet, relative_psns ? analysis : NULL};
    append_findings(columns, packet, analysis);
    col_append_str(columns, COL_INFO, val_to_str_const(packet->type, srd_type_names, "Packet"));
    append_fields(&line);
}
