#include "stored.h"

#include "common/text.h"
#include "runner/results/result.h"

#include <string.h>

enum {
    MAX_VALUES = 1 << 24, /* JSON values in one report */
};

char *stored_report_path(const char *given)
{
    return g_file_test(given, G_FILE_TEST_IS_DIR) ? g_build_filename(given, "report.json", NULL)
                                                  : g_strdup(given);
}

static bool check_tests(const json_t *tests, const char *path, GError **error)
{
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i);
        const char *name = json_string_value(json_object_get(test, "name"));
        const char *verdict = json_string_value(json_object_get(test, "verdict"));

        if (!name || !*name)
            return fail(error, "%s: a test has no name", path);
        if (text_index(verdict, verdict_names) <= VERDICT_UNKNOWN)
            return fail(error, "%s: the test '%.200s' has no verdict that srdlab knows", path,
                        name);
    }
    return true;
}

json_t *stored_report_load(const char *path, GError **error)
{
    g_autofree char *text = text_read(path, error);
    json_error_t problem;

    if (!text)
        return NULL;
    if (!json_check_extent(text, strlen(text), MAX_VALUES, error)) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    g_autoptr(json_t) report = json_loads(text, 0, &problem);

    if (!report)
        fail(error, "%s: %s, in line %d of what should be a report.json", path, problem.text,
             problem.line);
    else if (json_integer_of(report, "format") != 1 ||
             !json_is_object(json_object_get(report, "run")) ||
             !json_is_array(json_object_get(report, "tests")))
        fail(error, "%s: not a report of format 1", path);
    else if (check_tests(json_object_get(report, "tests"), path, error))
        return g_steal_pointer(&report);
    return NULL;
}
