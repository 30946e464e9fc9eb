#include "captures.h"

#include "common/text.h"
#include "common/timers.h"
#include "report/audit/audit.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

struct request {
    struct selectors selectors;
    gboolean json;
    char *extract;
    char *complete_at;
    char *timers;
    char *out;
    char **event_logs;
};

/* The spec's defaults, with all the latency that it allows. */
static bool read_timers(const char *text, struct srdlab_timers *timers, GError **error)
{
    *timers = timers_default;
    timers->latency = NEVER;
    if (text && !timers_parse_text(text, timers, error))
        return false;
    if (timers->latency == NEVER)
        timers->latency = timers->rto_max / 4;
    return true;
}

static bool read_complete_at(const struct request *request, struct audit_options *options,
                             struct srdlab_address *device, GError **error)
{
    const struct selectors *selectors = &request->selectors;

    if (!request->complete_at)
        return !request->timers || fail(error, "--timers needs --complete-at");
    if (selectors->contexts || selectors->from)
        return fail(error, "with --context or --from, the capture is no longer --complete-at");
    options->completeness.device = device;
    return captures_parse_device("complete-at", request->complete_at, device, error) &&
           read_timers(request->timers, &options->completeness.timers, error);
}

static void print_audit(const struct audit *audit, const struct request *request)
{
    const GPtrArray *warnings = audit->results.pass->input->warnings;
    g_autofree char *text = request->json ? audit_json(audit) : audit_text(audit);
    g_autofree char *extract = request->extract ? text_one_line(request->extract) : NULL;

    for (guint i = 0; i < warnings->len; i++)
        cli_warn(warnings->pdata[i]);
    printf("%s%s", text, request->json ? "\n" : "");
    if (!request->json && audit->results.pass->extracted > 0)
        printf("Wrote %" PRIu64 " frames to %s.\n", audit->results.pass->extracted, extract);
}

static void print_location(const char *folder)
{
    g_autofree char *page = g_build_filename(folder, "index.html", NULL);
    g_autofree char *shown = text_one_line(page);

    printf("Plots: %s, beside audit.json and perfetto.json\n", shown);
}

static bool check_outputs(const struct request *request, GError **error)
{
    if (!request->out)
        return !request->event_logs || fail(error, "--event-log needs --out");
    for (char **path = request->event_logs; path && *path; path++) {
        if (access(*path, R_OK) != 0)
            return fail(error, "%s: %s", *path, g_strerror(errno));
    }
    return report_check_folder(request->out, error);
}

static bool read_event_logs(const struct audit *audit, char **paths, GError **error)
{
    for (; paths && *paths; paths++) {
        bool matched = false;

        if (!history_read_event_log(audit->results.history, *paths, &matched, error))
            return false;
        if (!matched)
            input_warn(audit->results.pass->input, "%s has no context of this capture", *paths);
    }
    return true;
}

static bool save(const struct audit *audit, const struct request *request, GError **error)
{
    history_sort(audit->results.history);
    return read_event_logs(audit, request->event_logs, error) &&
           audit_save(audit, request->out, error);
}

static int audit(const struct request *request, char **words, GError **error)
{
    struct srdlab_address device;
    struct audit_options options = {captures_paths(words, error), &request->selectors,
                                    .extract = request->extract,
                                    .keeps_history = request->out != NULL};

    if (!options.paths || !read_complete_at(request, &options, &device, error) ||
        !check_outputs(request, error))
        return NO_VERDICT;
    struct audit *result = audit_run(&options, error);

    if (!result)
        return NO_VERDICT;
    enum conclusion conclusion = result->conclusion;

    if (captures_interruption())
        input_warn(result->results.pass->input, "%s", captures_interruption());
    bool is_saved = !request->out || save(result, request, error);

    print_audit(result, request);
    if (is_saved && request->out && !request->json)
        print_location(request->out);
    if (!is_saved)
        conclusion = NO_VERDICT;
    else if (result->reason)
        fail(error, "%s", result->reason->message);
    audit_free(result);
    return (int)conclusion;
}

int command_audit(char ***words, GError **error)
{
    struct request request = {0};
    g_autofree GOptionEntry *shared = captures_entries(&request.selectors);
    const GOptionEntry own[] = {
        {"extract", 0, 0, G_OPTION_ARG_FILENAME, &request.extract,
         "Write the selected frames, and their contexts' openings, as pcapng", "FILE"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &request.out,
         "Write index.html with plots, audit.json and perfetto.json there", "DIR"},
        {"event-log", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.event_logs,
         "Plot the congestion window from a sender's event log too", "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request.json, "Print JSON", NULL},
        {"complete-at", 0, 0, G_OPTION_ARG_FILENAME, &request.complete_at,
         "The capture has all that this device sent and got since it started", "ADDRESS:PORT"},
        {"timers", 0, 0, G_OPTION_ARG_FILENAME, &request.timers,
         "That device's timers, where they are not the spec's defaults", "'idle=4s ...'"},
        {0},
    };
    int status = NO_VERDICT;

    if (cli_parse(words, "CAPTURE...",
                  "Judges a capture and sums up what happened in it. Several files count as one, "
                  "and - is standard input.",
                  (const GOptionEntry *[]){shared, own, NULL}, error))
        status = audit(&request, *words, error);
    selectors_clear(&request.selectors);
    g_free(request.extract);
    g_free(request.complete_at);
    g_free(request.timers);
    g_free(request.out);
    g_strfreev(request.event_logs);
    return status;
}
