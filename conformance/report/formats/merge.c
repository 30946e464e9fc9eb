#include "merge.h"

#include "common/atomic_file.h"
#include "common/text.h"
#include "stored.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct merger {
    struct report *report;
    GHashTable *folders; /* where each test came from, by its name */
    GHashTable *paths;   /* of the reports so far */
    GHashTable *filters;
    GHashTable *left_out;
    bool has_unfiltered_part;
};

static bool check_artifact(const char *name, const char *folder, GError **error)
{
    if (!name || !*name)
        return true;
    g_autofree char *inside = g_canonicalize_filename(name, "/root");
    g_autofree char *path = g_build_filename(folder, name, NULL);

    if (!g_str_has_prefix(inside, "/root/") || strcmp(inside + strlen("/root/"), name) != 0)
        return fail(error, "%s: '%.200s' is not a plain path inside the folder", folder, name);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
           fail(error, "%s: '%.200s' is missing, or not a regular file", folder, name);
}

static bool copy_stream(FILE *source, const char *name, const char *target, GError **error)
{
    g_autoptr(atomic_file_t) file = atomic_file_open_with_folder(target, error);
    char block[BUFSIZ];

    if (!file)
        return false;
    while (!file->problem && !feof(source) && !ferror(source))
        atomic_file_write(file, block, fread(block, 1, sizeof block, source));
    return ferror(source) ? fail(error, "%s: %s", name, g_strerror(errno))
                          : atomic_file_publish(file, error);
}

static bool copy_file(const char *name, const char *from, const char *to, GError **error)
{
    if (!name || !*name)
        return true;
    g_autofree char *path = g_build_filename(from, name, NULL);
    g_autofree char *target = g_build_filename(to, name, NULL);
    FILE *source = fopen(path, "rbe");

    if (!source)
        return fail(error, "%s: %s", path, g_strerror(errno));
    bool copied = copy_stream(source, path, target, error);

    (void)fclose(source);
    return copied;
}

/* A shrunk scenario lies beside its transcript, whose path has been checked. */
static bool write_scenario(const struct result *result, const char *out, GError **error)
{
    if (!result->scenario || !*result->scenario || !result->transcript ||
        !g_str_has_suffix(result->transcript, ".txt"))
        return true;
    g_autofree char *path = g_strdup_printf(
        "%s/%.*s.srd", out, (int)(strlen(result->transcript) - strlen(".txt")), result->transcript);

    return text_write(path, result->scenario, error);
}

static bool copy_artifacts(const struct merger *merger, const char *out, GError **error)
{
    for (guint i = 0; i < merger->report->tests->len; i++) {
        const struct result *result = merger->report->tests->pdata[i];
        const char *from = g_hash_table_lookup(merger->folders, result->name);

        if (!copy_file(result->transcript, from, out, error) ||
            !copy_file(result->capture, from, out, error) ||
            !copy_file(result->plots, from, out, error) ||
            !copy_file(result->perfetto, from, out, error) || !write_scenario(result, out, error))
            return false;
    }
    return true;
}

static bool add_result(struct merger *merger, json_t *json, const char *folder, GError **error)
{
    struct result *result = schema_read(result_schema(), json);

    report_add(merger->report, result);
    json_array_append(merger->report->merged_tests, json);
    if (!g_hash_table_insert(merger->folders, result->name, g_strdup(folder)))
        return fail(error, "%s: the test '%.200s' is in an earlier report too", folder,
                    result->name);
    return check_artifact(result->transcript, folder, error) &&
           check_artifact(result->capture, folder, error) &&
           check_artifact(result->plots, folder, error) &&
           check_artifact(result->perfetto, folder, error);
}

/* A summary may count more results than its report lists, but never fewer. */
static bool add_results(struct merger *merger, const json_t *part, const char *folder,
                        GError **error)
{
    const json_t *tests = json_object_get(part, "tests");
    long long *summary = merger->report->summary;
    long long stated[VERDICTS];

    for (enum verdict verdict = VERDICT_PASS; verdict < VERDICTS; verdict++)
        stated[verdict] = summary[verdict] +
                          json_integer_of(json_object_get(part, "summary"), verdict_names[verdict]);
    for (size_t i = 0; i < json_array_size(tests); i++) {
        if (!add_result(merger, json_array_get(tests, i), folder, error))
            return false;
    }
    for (enum verdict verdict = VERDICT_PASS; verdict < VERDICTS; verdict++)
        summary[verdict] = MAX(summary[verdict], stated[verdict]);
    return true;
}

static void add_selection(struct merger *merger, const json_t *json)
{
    struct test_selection *selection = schema_read(test_selection_schema(), json);

    merger->has_unfiltered_part |= !selection->filters;
    test_selection_add_all(merger->filters, selection->filters);
    test_selection_add_all(merger->left_out, selection->left_out);
    test_selection_free(selection);
}

/* A test is left out of the whole if a part left it out and no other part ran it. */
static void join_selections(struct merger *merger)
{
    struct report *report = merger->report;

    for (guint i = 0; i < report->tests->len; i++) {
        const char *name = ((const struct result *)report->tests->pdata[i])->name;
        const char *seed = report->run->seeds != NEVER ? g_strrstr(name, "/seed-") : NULL;
        g_autofree char *test = g_strndup(name, seed ? (size_t)(seed - name) : strlen(name));

        g_hash_table_remove(merger->left_out, test);
    }
    if (merger->has_unfiltered_part)
        g_hash_table_remove_all(merger->filters);
    report->selection = test_selection_new(merger->filters, merger->left_out);
}

/* The whole keeps the first cause, but any other one comes before --fail-fast. */
static void add_cut(struct report *report, const json_t *json)
{
    struct cut_short *earlier = report->cut_short;

    if (!json)
        return;
    report->cut_short = schema_read(cut_short_schema(), json);
    if (!earlier)
        return;
    report->cut_short->not_run += earlier->not_run;
    if (earlier->cause != CUT_BY_FAIL_FAST)
        report->cut_short->cause = earlier->cause;
    cut_short_free(earlier);
}

static bool add_report(struct merger *merger, const char *given, GError **error)
{
    g_autofree char *path = stored_report_path(given);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(json_t) part = stored_report_load(path, error);
    json_t *run = json_object_get(part, "run");

    if (!part)
        return false;
    if (!g_hash_table_add(merger->paths, g_canonicalize_filename(path, NULL)))
        return fail(error, "%s is named twice", path);
    if (!merger->report) {
        merger->report = report_new(schema_read(report_run_schema(), run));
        merger->report->merged_run = json_incref(run);
        merger->report->merged_tests = json_array();
    }
    if (!json_equal(run, merger->report->merged_run))
        return fail(error, "%s: its IUT, seed or settings differ from the first report's", path);
    add_selection(merger, json_object_get(part, "selection"));
    add_cut(merger->report, json_object_get(part, "cut_short"));
    return add_results(merger, part, folder, error);
}

/* An old report in `out` is removed before any of its artifacts is replaced. But if it is one of
 * the parts, it stays until the whole takes its place. */
static bool prepare_folder(char *const *paths, const char *out, GError **error)
{
    g_autofree char *target = stored_report_path(out);
    g_autofree char *old = realpath(target, NULL);

    for (; old && *paths; paths++) {
        g_autofree char *path = stored_report_path(*paths);
        g_autofree char *part = realpath(path, NULL);

        if (text_is(part, old))
            return report_check_folder(out, error);
    }
    return report_prepare(out, error);
}

struct report *merge_reports(char *const *paths, const char *out, GError **error)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) filters = test_selection_new_set();
    g_autoptr(GHashTable) left_out = test_selection_new_set();
    g_autoptr(GHashTable) seen = test_selection_new_set();
    struct merger merger = {NULL, by_name, seen, filters, left_out, false};
    bool is_ok = true;

    for (size_t i = 0; is_ok && paths[i]; i++)
        is_ok = add_report(&merger, paths[i], error);
    if (merger.report)
        join_selections(&merger);
    if (is_ok && merger.report && prepare_folder(paths, out, error) &&
        copy_artifacts(&merger, out, error))
        return merger.report;
    g_clear_pointer(&merger.report, report_free);
    return NULL;
}
