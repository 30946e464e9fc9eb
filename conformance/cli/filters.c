#include "filters.h"

#include <fnmatch.h>
#include <string.h>

bool filter_matches(const char *filter, const struct test *test)
{
    const struct requirement *requirement = requirements_find(filter);

    return strcmp(filter, test->name) == 0 || fnmatch(filter, test->name, FNM_LEADING_DIR) == 0 ||
           (g_str_has_suffix(filter, "/") && g_str_has_prefix(test->name, filter)) ||
           (requirement && g_ptr_array_find(test->scenario->rules, requirement, NULL));
}

/* Gives the first test or group whose name ends with the filter, or NULL. */
static char *completed(const char *filter, const GPtrArray *suite)
{
    for (guint i = 0; i < suite->len; i++) {
        const char *name = ((const struct test *)suite->pdata[i])->name;

        for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
            if (fnmatch(filter, slash + 1, FNM_LEADING_DIR) == 0)
                return g_strdup_printf("%.*s/%s", (int)(slash - name), name, filter);
        }
    }
    return NULL;
}

bool filter_refuse(const char *filter, const GPtrArray *suite, GError **error)
{
    g_autofree char *whole = completed(filter, suite);

    if (requirements_find(filter))
        return fail(error, "no test cites %s; the monitor checks it wherever it applies", filter);
    return whole ? fail(error, "no test matches '%s'; did you mean '%s'?", filter, whole)
                 : fail(error, "no test matches '%s'; see 'srdlab list'", filter);
}
