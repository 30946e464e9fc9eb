#include "artifacts.h"

#include "common/address.h"
#include "common/text.h"
#include "protocols/history/history.h"

enum {
    LONGEST_LOGGED_NAME = 160, /* of a test, in the name of an event log */
};

struct saving {
    struct result *result;
    const struct testbed *testbed;
    const struct host *host; /* whose view the capture has */
    GPtrArray *histories;
};

typedef bool writer_fn(const struct saving *saving, const char *path, GError **error);

static bool write_transcript(const struct saving *saving, const char *path, GError **error)
{
    const GError *problem = saving->testbed->status.error;
    g_autofree char *events = journal_transcript(saving->testbed->recorder->journal);
    g_autofree char *text =
        g_strdup_printf("# %s: %s. The capture is host %s's view.\n%s%s%s", saving->result->name,
                        verdict_names[saving->result->verdict], saving->host->name, events,
                        problem ? problem->message : "", problem ? "\n" : "");

    return text_write(path, text, error);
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

/* An IUT need not write an event log, even if it is asked to. */
static bool read_event_logs(const struct saving *saving, GError **error)
{
    const struct testbed *testbed = saving->testbed;
    bool matched = false;

    for (unsigned i = 0; i < testbed->scenario->hosts; i++) {
        g_autofree char *path = event_log_path(testbed->options.name, &testbed->hosts[i].address);

        if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            !history_read_event_log(saving->histories->pdata[0], path, &matched, error))
            return false;
    }
    return true;
}

static bool write_plots(const struct saving *saving, const char *path, GError **error)
{
    if (!read_event_logs(saving, error))
        return false;
    g_autofree char *data = history_plot_data(saving->histories);

    return text_write(path, data, error);
}

static bool write_perfetto(const struct saving *saving, const char *path, GError **error)
{
    return history_write_perfetto(saving->histories, path, error);
}

static bool write_all(const struct saving *saving, const char *folder, GError **error)
{
    struct result *result = saving->result;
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
        g_autofree char *name = g_strconcat(result->name, files[i].suffix, NULL);
        g_autofree char *path = g_build_filename(folder, name, NULL);

        if (!files[i].write(saving, path, error))
            return false;
        *files[i].member = g_steal_pointer(&name);
    }
    return true;
}

bool artifacts_save(struct result *result, const struct testbed *testbed, const char *folder,
                    GError **error)
{
    const struct test_status *status = &testbed->status;
    const struct journal *journal = testbed->recorder->journal;
    struct finding death = {.host = status->dead_host, .time = testbed->clock.now};
    const struct finding *first =
        status->findings->len > 0 ? AT(status->findings, struct finding, 0) : &death;
    g_autoptr(GPtrArray) histories = journal_histories(journal);
    struct saving saving = {result, testbed, first->host ? first->host : &testbed->hosts[HOST_IUT],
                            histories};

    if (first->host)
        result->exchange = journal_exchange(journal, first);
    return write_all(&saving, folder, error);
}
