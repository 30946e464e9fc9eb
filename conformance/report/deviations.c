#include "report/deviations.h"

#include "base/text.h"
#include "report/report.h"
#include "requirements/requirements.h"

#include <fnmatch.h>

/* A deviation is the words of its line: a glob, and requirement ids. */
static bool take_line(void *deviations, unsigned line, char **words, GError **error)
{
    (void)line;
    if (text_is(words[0], "format"))
        return (text_is(words[1], "1") && !words[2]) ||
               fail(error, "this srdlab reads only deviations of format 1");
    if (!words[1])
        return fail(error,
                    "a line is a test's name, and the requirements that it is known to break");
    for (char **id = words + 1; *id; id++) {
        if (!requirements_find(*id))
            return fail(error, "the spec has no requirement '%s'; a remark begins with #", *id);
    }
    g_ptr_array_add(deviations, g_strdupv(words));
    return true;
}

GPtrArray *deviations_load(const char *path, GError **error)
{
    g_autoptr(GPtrArray) deviations = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autofree char *text = text_read(path, error);

    return text && text_each_line(path, text, take_line, deviations, error)
               ? g_steal_pointer(&deviations)
               : NULL;
}

/* With a NULL id, whether the test is listed at all. */
static bool lists(const GPtrArray *deviations, const char *test, const char *id)
{
    for (guint i = 0; i < deviations->len; i++) {
        const char *const *words = deviations->pdata[i];

        if (fnmatch(words[0], test, FNM_LEADING_DIR) == 0 &&
            (!id || text_index(id, words + 1) >= 0))
            return true;
    }
    return false;
}

void deviations_apply(const GPtrArray *deviations, json_t *result)
{
    const json_t *violations = json_object_get(result, "violations");
    const char *test = report_text(result, "name");
    const char *verdict = report_text(result, "verdict");

    if (text_is(verdict, "pass") && lists(deviations, test, NULL))
        json_object_set_new(result, "deviation", json_string("fixed"));
    if (!text_is(verdict, "fail"))
        return;
    for (size_t i = 0; i < json_array_size(violations); i++) {
        const json_t *violation = json_array_get(violations, i);

        if (text_is(report_text(violation, "level"), "MUST") &&
            !lists(deviations, test, report_text(violation, "requirement")))
            return;
    }
    json_object_set_new(result, "deviation", json_string("expected"));
}
