#include "cli/sitting.h"

#include "base/text.h"
#include "explore/explore.h"
#include "report/report.h"

enum {
    DEFAULT_SEEDS = 100,
    /* More would mostly repeat them. */
    MOST_FINDINGS = 10,
};

struct search {
    struct sitting *sitting;
    uint64_t first;
    uint64_t count;
    GError **error;
};

static json_t *run_seed(void *context, struct session *session, uint64_t index)
{
    const struct search *search = context;

    return explore_seed(session, search->first + index, search->sitting->trial->out);
}

static bool take_result(void *context, json_t *result, uint64_t index)
{
    const struct search *search = context;
    struct sitting *sitting = search->sitting;

    sitting_show_progress(index + 1, search->count);
    if (result_is(result, "pass")) {
        report_count(sitting->report, result);
        json_decref(result);
        return true;
    }
    g_autofree char *base = g_strconcat(json_text_of(result, "name"), ".srd", NULL);
    g_autofree char *file = g_build_filename(sitting->trial->out, base, NULL);
    g_autofree char *word = text_shell_path(file);
    g_autofree char *selection = g_strconcat("run ", word, NULL);

    if (!sitting_record(sitting, result, selection, true, search->error) ||
        !text_write(file, json_text_of(result, "scenario"), search->error))
        return false;
    if (json_array_size(json_object_get(sitting->report, "tests")) < MOST_FINDINGS)
        return true;
    printf("Stopping after %d seeds that did not pass.\n", MOST_FINDINGS);
    return false;
}

static int explore_all(const struct trial *trial, uint64_t first, uint64_t count, GError **error)
{
    struct search search = {sitting_open(trial, error), first, count, error};
    struct crew_work work = {count, run_seed, take_result, &search};

    if (search.sitting)
        crew_run(search.sitting->session, (unsigned)search.sitting->jobs, &work, error);
    return sitting_close(search.sitting, error);
}

int command_explore(char ***words, GError **error)
{
    struct trial trial = {0};
    g_autofree char *seeds = NULL;
    g_autofree GOptionEntry *shared = trial_entries(&trial);
    const GOptionEntry own[] = {
        {"seeds", 0, 0, G_OPTION_ARG_FILENAME, &seeds,
         "How many, counting from --seed (default: 100)", "N"},
        {0},
    };
    uint64_t first = 1;
    uint64_t count = DEFAULT_SEEDS;
    int status = NO_VERDICT;

    if (cli_parse(words, "",
                  "Runs random workloads over random faults. A failure is shrunk, and saved as a "
                  "scenario in --out (default: out).",
                  (const GOptionEntry *[]){shared, own, NULL}, error) &&
        (!(*words)[1] || fail(error, "'explore' takes no arguments")) &&
        (!trial.seed || units_count(trial.seed, SRDLAB_NEVER, &first, error)) &&
        (!seeds || units_count(seeds, SRDLAB_NEVER, &count, error))) {
        /* The seed is in the test's name, from which a run draws, so the saved file needs none. */
        g_clear_pointer(&trial.seed, g_free);
        trial.out = trial.out ? trial.out : g_strdup("out");
        status = explore_all(&trial, first, count, error);
    }
    trial_clear(&trial);
    return status;
}
