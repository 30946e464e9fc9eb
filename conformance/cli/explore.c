#include "cli/trial.h"

#include "base/text.h"
#include "explore/explore.h"
#include "report/report.h"

enum {
    DEFAULT_SEEDS = 100,
    /* More would mostly repeat them. */
    MOST_FINDINGS = 10,
};

static bool explore_one(struct sitting *sitting, uint64_t seed, GError **error)
{
    g_autofree char *scenario = NULL;
    json_t *result = explore_seed(sitting->session, seed, sitting->trial->out, &scenario);

    if (!scenario) {
        report_count(sitting->report, result);
        json_decref(result);
        return true;
    }
    g_autofree char *base = g_strconcat(report_text(result, "name"), ".srd", NULL);
    g_autofree char *file = g_build_filename(sitting->trial->out, base, NULL);
    g_autofree char *word = text_shell_path(file);
    g_autofree char *selection = g_strconcat("run ", word, NULL);

    return sitting_record(sitting, result, selection, true, error) &&
           text_write(file, scenario, error);
}

static int explore_all(const struct trial *trial, uint64_t first, uint64_t count, GError **error)
{
    struct sitting *sitting = sitting_open(trial, error);
    bool going = sitting != NULL;

    for (uint64_t i = 0; going && i < count; i++) {
        if (json_array_size(json_object_get(sitting->report, "tests")) == MOST_FINDINGS) {
            printf("Stopping after %d seeds that did not pass.\n", MOST_FINDINGS);
            break;
        }
        sitting_show_progress(i, count);
        going = explore_one(sitting, first + i, error);
    }
    return sitting_close(sitting, error);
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
