#include "report/merge.h"

#include "base/text.h"
#include "report/report.h"

#include <string.h>

struct merger {
    json_t *report;
    json_t *names;
    const char *out;
};

static bool copy_evidence(const char *name, const char *from, const char *to, GError **error)
{
    g_autofree char *inside = g_canonicalize_filename(name, "/root");
    g_autofree char *source = g_build_filename(from, name, NULL);
    g_autofree char *target = g_build_filename(to, name, NULL);
    g_autofree char *folder = g_path_get_dirname(target);
    g_autofree char *bytes = NULL;
    size_t size;

    if (!*name)
        return true;
    if (!g_str_has_prefix(inside, "/root/") || strcmp(inside + strlen("/root/"), name) != 0)
        return fail(error, "%s: '%s' is not a plain path inside the folder", from, name);
    g_mkdir_with_parents(folder, 0777);
    return g_file_get_contents(source, &bytes, &size, error) &&
           g_file_set_contents(target, bytes, (gssize)size, error);
}

static bool add_result(struct merger *merger, json_t *result, const char *folder, GError **error)
{
    const char *name = report_text(result, "name");

    if (json_object_get(merger->names, name))
        return fail(error, "%s: the test '%s' is in an earlier report too", folder, name);
    json_object_set_new(merger->names, name, json_true());
    json_array_append(json_object_get(merger->report, "tests"), result);
    return copy_evidence(report_text(result, "transcript"), folder, merger->out, error) &&
           copy_evidence(report_text(result, "capture"), folder, merger->out, error);
}

static bool add_report(struct merger *merger, const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "report.json", NULL);
    json_error_t problem;
    g_autoptr(json_t) part = json_load_file(path, 0, &problem);
    json_t *run = json_object_get(part, "run");
    json_t *tests = json_object_get(part, "tests");
    const char *verdict;
    json_t *count;

    if (!part)
        return fail(error, "%s: %s", path, problem.text);
    if (report_number(part, "format") != 1 || !json_is_object(run) || !json_is_array(tests))
        return fail(error, "%s: not a report of format 1", path);
    if (!merger->report)
        merger->report = report_new(json_incref(run));
    if (!json_equal(run, json_object_get(merger->report, "run")))
        return fail(error, "%s: its IUT, seed or settings differ from the first report's", path);
    json_object_foreach (json_object_get(merger->report, "summary"), verdict, count)
        json_integer_set(count, json_integer_value(count) +
                                    report_number(json_object_get(part, "summary"), verdict));
    for (size_t i = 0; i < json_array_size(tests); i++) {
        if (!add_result(merger, json_array_get(tests, i), folder, error))
            return false;
    }
    return true;
}

json_t *merge_reports(char *const *folders, const char *out, GError **error)
{
    g_autoptr(json_t) names = json_object();
    struct merger merger = {NULL, names, out};

    for (; *folders; folders++) {
        if (!add_report(&merger, *folders, error)) {
            json_decref(merger.report);
            return NULL;
        }
    }
    return merger.report;
}
