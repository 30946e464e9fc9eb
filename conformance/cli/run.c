#include "test_run.h"

#include "common/program.h"
#include "common/text.h"
#include "filters.h"

#include <string.h>

enum {
    MAX_SEEDS = 1000,
};

static bool load_shipped(GPtrArray *suite, const char *share, struct run_options *run_options,
                         GError **error)
{
    bool is_quick =
        run_options->quick || (!run_options->full && network_options_is_real_time(run_options));

    if (run_options->quick && run_options->full)
        return fail(error, "give --quick or --full, not both");
    run_options->depth = is_quick ? "quick" : "full";
    return suite_add_shipped(suite, share, error) && (is_quick || suite_add_sweeps(suite, error));
}

static bool load(GPtrArray *suite, char **paths, struct run_options *run_options, GError **error)
{
    g_autofree char *share = program_installed(INSTALLED_SHARE, NULL);

    if (!*paths)
        return load_shipped(suite, share, run_options, error);
    for (; *paths; paths++) {
        if (strcmp(*paths, "--") == 0 || suite_add_path(suite, *paths, share, error))
            continue;
        if (!g_str_has_suffix(*paths, ".srd") && g_file_test(*paths, G_FILE_TEST_IS_REGULAR) &&
            g_file_test(*paths, G_FILE_TEST_IS_EXECUTABLE))
            add_hint(error, "An argument is a scenario. Give an adapter with --iut or --plugin.");
        return false;
    }
    return true;
}

/* Keeps the tests that match any of the filters, or those that match none. */
static bool apply_filters(GPtrArray *suite, GPtrArray *left_out, char **filters, bool keeps_matches,
                          bool is_quick, GError **error)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);

    for (char **filter = filters; *filter; filter++) {
        bool is_for_sweeps =
            g_str_has_prefix(*filter, "sweeps") || g_str_has_prefix(*filter, "roce/sweeps");
        bool matched = false;

        for (guint i = 0; i < suite->len; i++) {
            if (filter_matches(*filter, suite->pdata[i])) {
                g_hash_table_add(chosen, suite->pdata[i]);
                matched = true;
            }
        }
        for (guint i = 0; !keeps_matches && i < left_out->len; i++)
            matched |= filter_matches(*filter, left_out->pdata[i]);
        if (matched || (is_quick && !keeps_matches && is_for_sweeps))
            continue;
        if (is_quick && is_for_sweeps)
            return fail(error, "no test matches '%s'; only a full run has sweeps", *filter);
        return filter_refuse(*filter, suite, error);
    }
    for (guint i = suite->len; i-- > 0;) {
        if ((bool)g_hash_table_contains(chosen, suite->pdata[i]) != keeps_matches)
            g_ptr_array_add(left_out, g_ptr_array_steal_index(suite, i));
    }
    return suite->len > 0 || fail(error, "--exclude and --filter leave no test");
}

/* A test with a scripted peer has no network between the peer and the IUT, so nothing to impair. */
static bool keep_network_tests(GPtrArray *suite, GPtrArray *left_out, GError **error)
{
    guint before = suite->len;

    for (guint i = suite->len; i-- > 0;) {
        if (!((const struct test *)suite->pdata[i])->scenario->has_network)
            g_ptr_array_add(left_out, g_ptr_array_steal_index(suite, i));
    }
    if (suite->len > 0 && suite->len < before)
        puts("Leaving out the scripted tests, which have no network to impair.");
    return suite->len > 0 ||
           fail(error, "--netem and --trace need a test with 'hosts', and none was chosen");
}

static bool read_shard(const char *shard, struct run_options *run_options, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(shard, "/", 2);

    return (parts[0] && parts[1] && units_count(parts[1], UINT32_MAX, &run_options->shards, NULL) &&
            units_count(parts[0], run_options->shards, &run_options->shard, NULL) &&
            run_options->shard > 0) ||
           fail(error, "--shard takes I/N with I from 1 to N, not '%s'", shard);
}

static bool read_seeds(struct run_options *run_options, GError **error)
{
    return (units_count(run_options->seeds_text, MAX_SEEDS, &run_options->seeds, NULL) &&
            run_options->seeds > 0) ||
           fail(error, "--seeds takes a number from 1 to %d", MAX_SEEDS);
}

/* Moves the tests that the options do not choose to `left_out`. */
static bool choose(GPtrArray *suite, GPtrArray *left_out, struct run_options *run_options,
                   GError **error)
{
    bool is_quick = text_is(run_options->depth, "quick");

    return (!run_options->filters ||
            apply_filters(suite, left_out, run_options->filters, true, is_quick, error)) &&
           (!run_options->exclusions ||
            apply_filters(suite, left_out, run_options->exclusions, false, is_quick, error)) &&
           (!run_options->seeds_text || read_seeds(run_options, error)) &&
           (!(run_options->netem || run_options->trace) ||
            keep_network_tests(suite, left_out, error)) &&
           (!run_options->shard_text || read_shard(run_options->shard_text, run_options, error));
}

int command_run(char ***words, GError **error)
{
    struct run_options run_options = {0};
    g_autofree GOptionEntry *entries = run_options_entries(&run_options, 0);
    g_autoptr(GPtrArray) suite = suite_new();
    g_autoptr(GPtrArray) left_out = suite_new();
    int status = NO_VERDICT;

    if (cli_parse(words, "[SCENARIO...]",
                  "Tests an implementation with the shipped suite, or with the scenario files and "
                  "folders given.",
                  (const GOptionEntry *[]){entries, NULL}, error) &&
        load(suite, *words + 1, &run_options, error) &&
        choose(suite, left_out, &run_options, error))
        status = test_run_suite(&run_options, suite, left_out, error);
    cli_clear(entries);
    return status;
}
