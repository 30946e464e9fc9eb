#include "test_selection.h"

#include "common/compare.h"
#include "runner/results/result.h"

#include <stdlib.h>

SCHEMA_DEFINE(test_selection, TEST_SELECTION_MEMBERS)

static char **sorted(GHashTable *set)
{
    guint count;
    g_autofree char **texts = (char **)g_hash_table_get_keys_as_array(set, &count);

    qsort((void *)texts, count, sizeof *texts, compare_strings_at);
    return g_strdupv(texts);
}

struct test_selection *test_selection_new(GHashTable *filters, GHashTable *left_out)
{
    bool has_filters = g_hash_table_size(filters) > 0;

    if (!has_filters && g_hash_table_size(left_out) == 0)
        return NULL;
    return SCHEMA_NEW(test_selection, .filters = has_filters ? sorted(filters) : NULL,
                      .left_out = sorted(left_out));
}

GHashTable *test_selection_new_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void test_selection_add_all(GHashTable *set, char *const *texts)
{
    for (; texts && *texts; texts++)
        g_hash_table_add(set, result_text(*texts));
}
