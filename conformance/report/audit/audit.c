#include "audit.h"

#include "common/text.h"
#include "findings.h"
#include "protocols/srd/scan/scan.h"
#include "summary.h"

enum {
    DAMAGED_LISTED = 100,
};

struct audit {
    struct flow_tracker *tracker;
    struct findings *findings;
    struct summary *summary;
    json_t *damaged_frames;
    uint64_t datagrams;
};

static void on_observation(void *owner, const struct observation *observation)
{
    struct audit *audit = owner;

    findings_feed(audit->findings, observation);
    flow_tracker_record(audit->tracker, observation);
    audit->datagrams += observation->packet.type == WIRE_UD;
    if (observation->condition == PACKET_DAMAGED &&
        json_array_size(audit->damaged_frames) < DAMAGED_LISTED)
        json_array_append_new(audit->damaged_frames, json_count(observation->frame));
}

static void on_closed(void *owner, const struct context *context)
{
    summary_add(((struct audit *)owner)->summary, context);
}

static void write_input(const struct input *input, json_t *json)
{
    json_t *files = json_array();
    json_t *warnings = json_array();

    for (guint i = 0; i < input->files->len; i++) {
        const struct input_file *file = AT(input->files, struct input_file, i);
        g_autofree char *name = text_one_line(file->path);

        json_array_append_new(files, json_pack("{ss so so}", "name", name, "first_frame",
                                               json_count(file->frames_before + 1), "frames",
                                               json_count(file->frames)));
    }
    for (guint i = 0; i < input->warnings->len; i++)
        json_array_append_new(warnings, json_string(input->warnings->pdata[i]));
    json_object_set_new(json, "files", files);
    json_object_set_new(json, "warnings", warnings);
}

static json_t *write_audit(const struct audit *audit, const struct scan *scan)
{
    g_autoptr(GError) reason = NULL;
    json_t *json = json_pack(
        "{si ss so so so so so so sO so so}", "format", 1, "verdict", "", "frames",
        json_count(scan->input->frames), "srd_packets", json_count(scan_packets(scan)),
        "duration_ns", json_count(scan->duration), "ud", json_count(audit->datagrams), "cut",
        json_count(scan->taken[PACKET_TRUNCATED] + scan->taken[PACKET_HEADER_TRUNCATED]), "damaged",
        json_count(scan->taken[PACKET_DAMAGED]), "damaged_frames", audit->damaged_frames, "copies",
        json_count(scan->copies), "extracted", json_count(scan->extracted));

    write_input(scan->input, json);
    const char *verdict = findings_write(audit->findings, scan->input, json);

    if (text_is(verdict, "not_checkable") && scan_has_packets(scan, &reason))
        fail(&reason,
             "no rule is checkable, since the snap length cut every SRD packet; " SNAP_ADVICE);
    if (reason)
        json_object_set_new(json, "reason", json_string(reason->message));
    json_object_set_new(json, "verdict", json_string(verdict));
    summary_write(audit->summary, audit->tracker, json);
    return json;
}

json_t *audit_run(const struct audit_options *options, GError **error)
{
    struct audit audit = {NULL, findings_new(options), summary_new(), json_array(), 0};

    audit.tracker = flow_tracker_new((struct flow_tracker_hooks){NULL, on_closed, &audit});
    struct scan_options scan_options = {
        options->paths, options->selectors, options->extract, audit.tracker, on_observation, &audit,
        NULL,
    };
    struct scan *scan = scan_run(&scan_options, error);
    json_t *json = NULL;

    if (scan &&
        (scan->found == 0 || findings_check_completeness(audit.findings, scan->input, error)))
        json = write_audit(&audit, scan);
    if (scan)
        scan_free(scan);
    flow_tracker_free(audit.tracker);
    json_decref(audit.damaged_frames);
    summary_free(audit.summary);
    findings_free(audit.findings);
    return json;
}

enum conclusion audit_conclusion(const json_t *audit)
{
    if (*json_text_of(audit, "reason"))
        return NO_VERDICT;
    return text_is(json_text_of(audit, "verdict"), "fail") ? DOES_NOT_CONFORM : CONFORMS;
}
