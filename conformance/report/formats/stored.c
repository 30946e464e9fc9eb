#include "stored.h"

#include "common/text.h"

#include <string.h>

enum {
    MAX_VALUES = 1 << 24, /* JSON values in one report */
};

char *stored_report_path(const char *given)
{
    return g_file_test(given, G_FILE_TEST_IS_DIR) ? g_build_filename(given, "report.json", NULL)
                                                  : g_strdup(given);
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
    else
        return g_steal_pointer(&report);
    return NULL;
}
