#include "deviations.h"

#include "common/text.h"
#include "protocols/requirements/requirements.h"

#include <fnmatch.h>
#include <string.h>

enum {
    MAX_LINES = 100000,
    MAX_LINE = 1 << 16,
    MAX_GLOBS = 1000, /* each is tried on every test */
};

/* A deviation is the words of its line: a glob, and requirement ids. */
static bool parse_line(void *deviations, unsigned line, char **words, GError **error)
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

static const char *const *words_at(const GPtrArray *deviations, guint index)
{
    return deviations->pdata[index];
}

static bool is_glob(const char *name)
{
    return strpbrk(name, "*?[\\") != NULL;
}

/* Globs sort first, so that the plain names after them can be found by binary search. */
static int compare_names(const char *first, const char *second)
{
    return is_glob(first) != is_glob(second) ? is_glob(second) - is_glob(first)
                                             : strcmp(first, second);
}

static int by_name(const void *first, const void *second)
{
    return compare_names(**(char **const *)first, **(char **const *)second);
}

GPtrArray *deviations_load(const char *path, GError **error)
{
    g_autoptr(GPtrArray) deviations = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autofree char *text = text_read(path, error);

    if (!text ||
        !text_check_lines(path, text, "a list of deviations", MAX_LINES, MAX_LINE, error) ||
        !text_each_line(path, text, parse_line, deviations, error))
        return NULL;
    g_ptr_array_sort(deviations, by_name);
    if (deviations->len <= MAX_GLOBS || !is_glob(*words_at(deviations, MAX_GLOBS)))
        return g_steal_pointer(&deviations);
    fail(error, "%s: at most %d deviations may have a wildcard", path, MAX_GLOBS);
    return NULL;
}

static bool has_id(const char *const *words, const char *id)
{
    return !id || text_index(id, words + 1) >= 0;
}

static bool is_listed_by_name(const GPtrArray *deviations, const char *name, const char *id)
{
    guint low = 0;

    for (guint high = deviations->len; low < high;) {
        guint middle = (low + high) / 2;

        if (compare_names(*words_at(deviations, middle), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < deviations->len && strcmp(*words_at(deviations, low), name) == 0; low++) {
        if (has_id(words_at(deviations, low), id))
            return true;
    }
    return false;
}

/* Whether the test, or a group that holds it, is listed with that requirement id. A NULL id matches
 * any. */
static bool is_listed(const GPtrArray *deviations, const char *test, const char *id)
{
    g_autofree char *name = g_strdup(test);

    for (guint i = 0; i < deviations->len && is_glob(*words_at(deviations, i)); i++) {
        const char *const *words = words_at(deviations, i);

        if (fnmatch(words[0], test, FNM_LEADING_DIR) == 0 && has_id(words, id))
            return true;
    }
    while (!is_listed_by_name(deviations, name, id)) {
        char *slash = strrchr(name, '/');

        if (!slash)
            return false;
        *slash = '\0';
    }
    return true;
}

void deviations_apply(const GPtrArray *deviations, struct result *result)
{
    if (result->verdict == VERDICT_PASS && is_listed(deviations, result->name, NULL))
        result->deviation = DEVIATION_FIXED;
    if (result->verdict != VERDICT_FAIL)
        return;
    for (guint i = 0; i < result->violations->len; i++) {
        const struct result_violation *violation = result->violations->pdata[i];

        if (violation->level == LEVEL_MUST &&
            !is_listed(deviations, result->name, violation->requirement))
            return;
    }
    result->deviation = DEVIATION_EXPECTED;
}

bool deviations_name_alone(const GPtrArray *deviations, const char *test)
{
    return is_listed_by_name(deviations, test, NULL);
}

static GHashTable *new_names(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void add_groups_of(GHashTable *groups, const char *test)
{
    for (const char *slash = strchr(test, '/'); slash; slash = strchr(slash + 1, '/'))
        g_hash_table_add(groups, g_strndup(test, (size_t)(slash - test)));
}

static bool glob_has_verdict(const char *glob, const GPtrArray *results, enum verdict verdict)
{
    for (guint i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];

        if (result->verdict == verdict && fnmatch(glob, result->name, FNM_LEADING_DIR) == 0)
            return true;
    }
    return false;
}

void deviations_print_mended_groups(FILE *terminal, const GPtrArray *deviations,
                                    const GPtrArray *results)
{
    g_autoptr(GHashTable) passing = new_names();
    g_autoptr(GHashTable) failing = new_names();

    for (guint i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];

        if (result->verdict == VERDICT_PASS || result->verdict == VERDICT_FAIL)
            add_groups_of(result->verdict == VERDICT_PASS ? passing : failing, result->name);
    }
    for (guint i = 0; i < deviations->len; i++) {
        const char *name = *words_at(deviations, i);
        bool is_mended = is_glob(name) ? glob_has_verdict(name, results, VERDICT_PASS) &&
                                             !glob_has_verdict(name, results, VERDICT_FAIL)
                                       : g_hash_table_contains(passing, name) &&
                                             !g_hash_table_contains(failing, name);
        g_autofree char *shown = is_mended ? text_one_line(name) : NULL;

        if (shown)
            (void)fprintf(terminal, "'%s' is listed as a deviation, and now passes in this run.\n",
                          shown);
    }
}

void deviations_check_names(const GPtrArray *deviations, const GPtrArray *tests,
                            GPtrArray *warnings)
{
    g_autoptr(GHashTable) names = new_names();
    g_autoptr(GHashTable) groups = new_names();

    for (guint i = 0; i < tests->len; i++) {
        g_hash_table_add(names, g_strdup(tests->pdata[i]));
        add_groups_of(groups, tests->pdata[i]);
    }
    for (guint i = 0; i < deviations->len; i++) {
        const char *name = *words_at(deviations, i);
        g_autofree char *group = g_path_get_dirname(name);

        if (is_glob(name) || !g_hash_table_contains(groups, group) ||
            g_hash_table_contains(names, name) || g_hash_table_contains(groups, name))
            continue;
        g_autofree char *shown = text_one_line(name);

        g_ptr_array_add(warnings, g_strdup_printf("the deviation '%s' names no test", shown));
    }
}
