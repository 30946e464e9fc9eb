#include "comparison.h"

#include "common/compare.h"
#include "common/text.h"
#include "render.h"
#include "stored.h"

const char *const change_names[CHANGES] = {"worse", "better",  "changed",
                                           "added", "removed", "same"};

static void free_row(void *object)
{
    struct comparison_row *row = object;

    for (size_t i = 0; i < row->width; i++) {
        g_free(row->cells[i].broken);
        g_free(row->cells[i].message);
    }
    g_free(row->name);
    g_free(row);
}

void comparison_free(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->width; i++) {
        const struct comparison_column *column = &comparison->columns[i];

        g_free(column->path);
        g_free(column->name);
        g_free(column->sentence);
        g_free(column->settings);
        g_free(column->cut);
    }
    g_ptr_array_unref(comparison->rows);
    g_free(comparison);
}

static char *broken_requirements(const struct result *result)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new();

    for (guint i = 0; i < result->violations->len; i++) {
        const struct result_violation *violation = result->violations->pdata[i];

        if (*violation->requirement)
            g_ptr_array_add(ids, violation->requirement);
    }
    g_ptr_array_sort(ids, compare_strings_at);
    g_ptr_array_add(ids, NULL);
    g_autofree char *joined = g_strjoinv(" ", (char **)ids->pdata);

    return text_one_line(joined);
}

static struct comparison_row *row_named(struct comparison *comparison, GHashTable *rows,
                                        const char *name)
{
    struct comparison_row *row = g_hash_table_lookup(rows, name);

    if (row)
        return row;
    row = g_malloc0(sizeof *row + comparison->width * sizeof *row->cells);
    row->name = text_one_line(name);
    row->width = comparison->width;
    g_ptr_array_add(comparison->rows, row);
    g_hash_table_insert(rows, g_strdup(name), row);
    return row;
}

static bool add_cell(struct comparison *comparison, GHashTable *rows, size_t column,
                     const struct result *result, GError **error)
{
    const struct result_violation *gravest = result_gravest_violation(result);
    struct comparison_cell *cell = &row_named(comparison, rows, result->name)->cells[column];

    if (cell->verdict != VERDICT_UNKNOWN)
        return fail(error, "the test '%.200s' is listed twice", result->name);
    cell->verdict = result->verdict;
    cell->broken = broken_requirements(result);
    cell->message = text_one_line(gravest ? gravest->message : or_empty(result->reason));
    return comparison->rows->len <= COMPARISON_MAX_TESTS ||
           fail(error, "the reports have more than %d different tests", COMPARISON_MAX_TESTS);
}

static void describe(struct comparison_column *column, struct report *report, const json_t *json)
{
    const json_t *selection = json_object_get(json, "selection");
    const json_t *cut_short = json_object_get(json, "cut_short");

    report->selection = selection ? schema_read(test_selection_schema(), selection) : NULL;
    report->cut_short = cut_short ? schema_read(cut_short_schema(), cut_short) : NULL;
    for (enum verdict verdict = VERDICT_PASS; verdict < VERDICTS; verdict++)
        report->summary[verdict] =
            json_integer_of(json_object_get(json, "summary"), verdict_names[verdict]);
    g_autofree char *sentence = report_sentence(report);
    g_autofree char *settings = report_settings(report);

    column->name = text_one_line(report->run->name);
    column->sentence = text_one_line(sentence);
    column->settings = text_one_line(settings);
    column->has_seeds = report->run->seeds != NEVER;
    column->cut = report_cut_sentence(report);
}

/* Only the cells are kept, so that one report at a time is in memory. */
static bool add_column(struct comparison *comparison, GHashTable *rows, size_t column,
                       const char *given, GError **error)
{
    g_autofree char *path = stored_report_path(given);
    g_autoptr(json_t) json = stored_report_load(path, error);
    const json_t *tests = json_object_get(json, "tests");
    bool is_ok = true;

    if (!json)
        return false;
    struct report *report =
        report_new(schema_read(report_run_schema(), json_object_get(json, "run")));

    for (size_t i = 0; is_ok && i < json_array_size(tests); i++) {
        struct result *result = schema_read(result_schema(), json_array_get(tests, i));

        report_add(report, result);
        is_ok = add_cell(comparison, rows, column, result, error);
    }
    comparison->columns[column].path = text_one_line(given);
    describe(&comparison->columns[column], report, json);
    report_free(report);
    if (!is_ok)
        g_prefix_error(error, "%s: ", path);
    return is_ok;
}

struct comparison *comparison_load(char *const *paths, GError **error)
{
    g_autoptr(GHashTable) rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t width = g_strv_length((char **)paths);

    if (width < 2 || width > COMPARISON_MAX_REPORTS) {
        fail(error, "give from 2 to %d reports to compare, not %zu", COMPARISON_MAX_REPORTS, width);
        return NULL;
    }
    struct comparison *comparison =
        SCHEMA_NEW(comparison, .width = width, .rows = g_ptr_array_new_with_free_func(free_row));

    for (size_t i = 0; comparison && i < width; i++) {
        if (!add_column(comparison, rows, i, paths[i], error))
            g_clear_pointer(&comparison, comparison_free);
    }
    return comparison;
}

const char *comparison_verdict(const struct comparison_cell *cell)
{
    return cell->verdict == VERDICT_UNKNOWN ? "absent" : verdict_names[cell->verdict];
}

enum change comparison_change(const struct comparison_row *row)
{
    enum verdict before = row->cells[0].verdict;
    enum verdict after = row->cells[1].verdict;

    if (before == after)
        return g_strcmp0(row->cells[0].broken, row->cells[1].broken) == 0 ? CHANGE_NONE
                                                                          : CHANGE_OTHER;
    if (after == VERDICT_UNKNOWN)
        return CHANGE_REMOVED;
    if (after == VERDICT_FAIL || (after == VERDICT_ERROR && before != VERDICT_FAIL))
        return CHANGE_WORSE;
    if (before == VERDICT_UNKNOWN)
        return CHANGE_ADDED;
    if (after == VERDICT_PASS || (after == VERDICT_WARN && before == VERDICT_FAIL))
        return CHANGE_BETTER;
    /* A failure that is no longer tested has not been mended. */
    return before == VERDICT_PASS || before == VERDICT_WARN ? CHANGE_WORSE : CHANGE_OTHER;
}

enum conclusion comparison_conclusion(const struct comparison *comparison)
{
    for (guint i = 0; i < comparison->rows->len; i++) {
        if (comparison_change(comparison->rows->pdata[i]) == CHANGE_WORSE)
            return DOES_NOT_CONFORM;
    }
    return comparison->columns[1].cut ? NO_VERDICT : CONFORMS;
}
