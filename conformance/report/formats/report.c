#include "report.h"

#include "common/atomic_file.h"
#include "render.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char *const file_names[] = {"junit.xml", "index.html", "report.json"};
static const char *const cut_cause_names[] = {"unknown",  "SIGINT",    "SIGTERM",
                                              "problems", "fail-fast", NULL};

SCHEMA_DEFINE(report_run, REPORT_RUN_MEMBERS)
SCHEMA_DEFINE(cut_short, CUT_SHORT_MEMBERS)

struct report *report_new(struct report_run *run)
{
    return SCHEMA_NEW(report, .run = run, .tests = g_ptr_array_new_with_free_func(result_free));
}

void report_free(struct report *report)
{
    report_run_free(report->run);
    g_ptr_array_unref(report->tests);
    test_selection_free(report->selection);
    cut_short_free(report->cut_short);
    json_decref(report->merged_run);
    json_decref(report->merged_tests);
    g_free(report);
}

void report_add(struct report *report, struct result *result)
{
    report->summary[result->verdict]++;
    g_ptr_array_add(report->tests, result);
}

uint64_t report_count(const struct report *report)
{
    uint64_t count = 0;

    for (enum verdict verdict = VERDICT_PASS; verdict < VERDICTS; verdict++)
        count += (uint64_t)report->summary[verdict];
    return count;
}

void report_cut_short(struct report *report, enum cut_cause cause, uint64_t planned)
{
    report->cut_short =
        SCHEMA_NEW(cut_short, .cause = cause, .not_run = planned - report_count(report));
}

long long report_expected_failures(const struct report *report)
{
    long long count = 0;

    for (guint i = 0; i < report->tests->len; i++) {
        const struct result *result = report->tests->pdata[i];

        count += result->verdict == VERDICT_FAIL && result->deviation == DEVIATION_EXPECTED;
    }
    return count;
}

enum conclusion report_conclusion(const struct report *report)
{
    const long long *summary = report->summary;

    if (summary[VERDICT_FAIL] > report_expected_failures(report))
        return DOES_NOT_CONFORM;
    if (report->cut_short || summary[VERDICT_ERROR] > 0 ||
        summary[VERDICT_PASS] + summary[VERDICT_WARN] == 0)
        return NO_VERDICT;
    return CONFORMS;
}

static char *report_json(const struct report *report)
{
    bool is_merged = report->merged_run != NULL;
    json_t *run = is_merged ? json_incref(report->merged_run)
                            : schema_write(report_run_schema(), report->run);
    json_t *tests = is_merged ? json_incref(report->merged_tests) : json_array();
    json_t *summary = json_object();
    json_t *cut_short =
        report->cut_short ? schema_write(cut_short_schema(), report->cut_short) : NULL;
    json_t *selection =
        report->selection ? schema_write(test_selection_schema(), report->selection) : NULL;

    for (enum verdict verdict = VERDICT_PASS; verdict < VERDICTS; verdict++)
        json_object_set_new(summary, verdict_names[verdict],
                            json_integer(report->summary[verdict]));
    for (guint i = 0; !is_merged && i < report->tests->len; i++)
        json_array_append_new(tests, schema_write(result_schema(), report->tests->pdata[i]));
    g_autoptr(json_t) json =
        json_pack("{si so so so* so* so}", "format", 1, "run", run, "summary", summary, "cut_short",
                  cut_short, "selection", selection, "tests", tests);
    g_autofree char *dump = json_dumps(json, JSON_INDENT(2));

    return g_strconcat(dump, "\n", NULL);
}

bool report_check_folder(const char *folder, GError **error)
{
    if (g_mkdir_with_parents(folder, 0777) != 0 || access(folder, W_OK) != 0)
        return fail(error, "cannot write in the folder '%s': %s", folder, g_strerror(errno));
    return true;
}

bool report_prepare(const char *folder, GError **error)
{
    if (!report_check_folder(folder, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(file_names); i++) {
        g_autofree char *path = g_build_filename(folder, file_names[i], NULL);

        if (unlink(path) != 0 && errno != ENOENT)
            return fail(error, "cannot replace %s: %s", path, g_strerror(errno));
    }
    return true;
}

static struct atomic_file *write_unpublished(const char *folder, const char *name, const char *text,
                                             GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(atomic_file_t) file = atomic_file_open_with_folder(path, error);

    if (file)
        atomic_file_write(file, text, strlen(text));
    return file && atomic_file_close(file, error) ? g_steal_pointer(&file) : NULL;
}

/* No file is renamed into place until all three are on the disk. */
bool report_save(const struct report *report, const char *folder, GError **error)
{
    g_autofree char *html = report_html(report, folder);
    g_autofree char *junit = report_junit(report);
    g_autofree char *json = report_json(report);
    const char *const texts[] = {junit, html, json};
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)atomic_file_free);

    for (size_t i = 0; i < G_N_ELEMENTS(file_names); i++) {
        struct atomic_file *file = write_unpublished(folder, file_names[i], texts[i], error);

        if (!file)
            return false;
        g_ptr_array_add(files, file);
    }
    for (guint i = 0; i < files->len; i++) {
        if (!atomic_file_publish(files->pdata[i], error))
            return false;
    }
    return true;
}
