#include "artifacts.h"

#include "common/address.h"
#include "common/text.h"
#include "protocols/history/history.h"

#include <string.h>

enum {
    LONGEST_LOGGED_NAME = 160, /* of a test, in the name of an event log */
    LONGEST_STEM = 229,        /* NAME_MAX, less ".perfetto.json" and a temporary file's ending */
    HASH_DIGITS = 16,
};

struct saving {
    struct result *result;
    const struct testbed *testbed;
    const struct host *host; /* whose view the capture has */
    GPtrArray *histories;
    const GError *log_problem; /* why an event log could not be read, or NULL */
};

typedef bool writer_fn(const struct saving *saving, const char *path, GError **error);

static bool write_transcript(const struct saving *saving, const char *path, GError **error)
{
    const GError *problem = saving->testbed->status.error;
    g_autofree char *events = journal_transcript(saving->testbed->recorder->journal);
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "# %s: %s. The capture is host %s's view.\n", saving->result->name,
                    verdict_names[saving->result->verdict], saving->host->name);
    if (saving->log_problem)
        g_string_append_printf(text, "# The plots lack some of an event log: %s\n",
                               saving->log_problem->message);
    g_string_append(text, events);
    if (problem)
        g_string_append_printf(text, "%s\n", problem->message);
    return text_write(path, text->str, error);
}

static bool write_capture(const struct saving *saving, const char *path, GError **error)
{
    return journal_write_capture(saving->testbed->recorder->journal, saving->host, path, error);
}

/* As ref/README.md describes it. NULL unless SRDLAB_EVENT_LOG names a folder. */
static char *event_log_path(const char *test, const struct srdlab_address *host)
{
    const char *folder = g_getenv("SRDLAB_EVENT_LOG");

    if (!folder || !*folder)
        return NULL;
    g_autofree char *name = g_strdup_printf("%.*s-%s-%u.jsonl", LONGEST_LOGGED_NAME, test,
                                            address_show_ip(host).text, host->port);

    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS ".-", '_');
    return g_build_filename(folder, name, NULL);
}

/* An IUT need not write an event log, even if it is asked to, and one that crashes may leave half a
 * line in it. Returns the first problem, or NULL. */
static GError *read_event_logs(const struct testbed *testbed, const GPtrArray *histories)
{
    GError *problem = NULL;
    bool matched = false;

    for (unsigned i = 0; i < testbed->scenario->hosts; i++) {
        g_autofree char *path = event_log_path(testbed->options.name, &testbed->hosts[i].address);

        if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            history_read_event_log(histories->pdata[0], path, &matched, problem ? NULL : &problem);
    }
    return problem;
}

static bool write_plots(const struct saving *saving, const char *path, GError **error)
{
    g_autofree char *data = history_plot_data(saving->histories);

    return text_write(path, data, error);
}

static bool write_perfetto(const struct saving *saving, const char *path, GError **error)
{
    return history_write_perfetto(saving->histories, path, error);
}

/* The test's name. If its last part is too long for a file, a hash replaces the end of it. */
static char *file_stem(const char *test)
{
    const char *slash = strrchr(test, '/');
    const char *last = slash ? slash + 1 : test;

    if (strlen(last) <= LONGEST_STEM)
        return g_strdup(test);
    const char *cut = g_utf8_prev_char(last + LONGEST_STEM - HASH_DIGITS);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, test, -1);

    return g_strdup_printf("%.*s-%.*s", (int)(cut - test), test, HASH_DIGITS, hash);
}

static bool write_all(const struct saving *saving, const char *folder, GError **error)
{
    struct result *result = saving->result;
    g_autofree char *stem = file_stem(result->name);
    const struct {
        const char *suffix;
        writer_fn *write;
        char **member;
    } files[] = {
        {".txt", write_transcript, &result->transcript},
        {".pcap", write_capture, &result->capture},
        {".plots.json", write_plots, &result->plots},
        {".perfetto.json", write_perfetto, &result->perfetto},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *name = g_strconcat(stem, files[i].suffix, NULL);
        g_autofree char *path = g_build_filename(folder, name, NULL);

        if (!files[i].write(saving, path, error))
            return false;
        *files[i].member = g_steal_pointer(&name);
    }
    return true;
}

/* The one that becomes result_gravest_violation. */
static struct finding gravest_finding(const struct testbed *testbed)
{
    const struct test_status *status = &testbed->status;

    for (guint i = 0; i < status->findings->len; i++) {
        const struct finding *finding = AT(status->findings, struct finding, i);

        if (!finding->requirement || finding->requirement->is_must)
            return *finding;
    }
    if (status->dead_host || status->findings->len == 0)
        return (struct finding){.host = status->dead_host, .time = testbed->clock.now};
    return *AT(status->findings, struct finding, 0);
}

bool artifacts_save(struct result *result, const struct testbed *testbed, const char *folder,
                    GError **error)
{
    const struct journal *journal = testbed->recorder->journal;
    struct finding gravest = gravest_finding(testbed);
    g_autoptr(GPtrArray) histories = journal_histories(journal);
    g_autoptr(GError) log_problem = read_event_logs(testbed, histories);
    struct saving saving = {result, testbed,
                            gravest.host ? gravest.host : &testbed->hosts[HOST_IUT], histories,
                            log_problem};

    if (gravest.host)
        result->exchange = journal_exchange(journal, &gravest);
    return write_all(&saving, folder, error);
}
