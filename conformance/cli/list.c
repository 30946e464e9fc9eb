#include "cli.h"

#include "common/program.h"
#include "filters.h"
#include "iut/protocol.h"
#include "report/formats/report.h"

static json_t *describe_test(const struct test *test)
{
    const struct scenario *scenario = test->scenario;
    g_auto(GStrv) ids = suite_requirement_ids(test);
    json_t *requirements = json_array();

    for (char **id = ids; *id; id++)
        json_array_append_new(requirements, json_string(*id));
    return json_pack(
        "{ss ss ss ss sb so so}", "name", test->name, "profile", test->profile, "title",
        scenario->title, "file", scenario->file, "network", scenario->has_network, "needs",
        protocol_write_capabilities(scenario->capabilities), "requirements", requirements);
}

static json_t *describe_requirement(const struct requirement *requirement)
{
    return json_pack("{ss ss ss ss ss ss}", "id", requirement->id, "level",
                     requirement->is_must ? "MUST" : "SHOULD", "profile", requirement->profile,
                     "origin", requirement->origin, "page", requirement->page, "text",
                     requirement->text);
}

static void print_json(const GPtrArray *suite, const GPtrArray *requirements)
{
    g_autoptr(json_t) list = json_pack("{si s[] s[]}", "format", 1, "tests", "requirements");

    for (guint i = 0; i < suite->len; i++)
        json_array_append_new(json_object_get(list, "tests"), describe_test(suite->pdata[i]));
    for (guint i = 0; i < requirements->len; i++)
        json_array_append_new(json_object_get(list, "requirements"),
                              describe_requirement(requirements->pdata[i]));
    json_dumpf(list, stdout, JSON_INDENT(2));
    (void)putchar('\n');
}

static void print_text(const GPtrArray *suite, const GPtrArray *requirements)
{
    printf("%u test%s\n", suite->len, suite->len == 1 ? "" : "s");
    for (guint i = 0; i < suite->len; i++) {
        const struct test *test = suite->pdata[i];

        printf("  %-7s %-40s %s\n", test->profile, test->name, test->scenario->title);
    }
    printf("\n%u requirement%s\n", requirements->len, requirements->len == 1 ? "" : "s");
    for (guint i = 0; i < requirements->len; i++) {
        const struct requirement *requirement = requirements->pdata[i];

        printf("  %-11s %s%s\n", requirement->id,
               g_str_equal(requirement->profile, "tunnel") ? "(Tunnel only) " : "",
               requirement->text);
    }
}

/* Keeps the tests of the filter, and gives the requirements that they cite or that it names. */
static GPtrArray *narrow(GPtrArray *suite, const char *filter)
{
    const GPtrArray *all = requirements_all();
    g_autoptr(GHashTable) cited = g_hash_table_new(NULL, NULL);
    GPtrArray *requirements = g_ptr_array_new();
    const struct requirement *named = requirements_find(filter);

    for (guint i = suite->len; i-- > 0;) {
        const struct test *test = suite->pdata[i];

        if (!filter_matches(filter, test)) {
            g_ptr_array_remove_index(suite, i);
            continue;
        }
        for (guint rule = 0; rule < test->scenario->rules->len; rule++)
            g_hash_table_add(cited, test->scenario->rules->pdata[rule]);
    }
    for (guint i = 0; i < all->len; i++) {
        if (named ? all->pdata[i] == named : g_hash_table_contains(cited, all->pdata[i]))
            g_ptr_array_add(requirements, all->pdata[i]);
    }
    return requirements;
}

static bool check_filter(const char *filter, const GPtrArray *suite, GError **error)
{
    for (guint i = 0; i < suite->len; i++) {
        if (filter_matches(filter, suite->pdata[i]))
            return true;
    }
    return requirements_find(filter) || filter_refuse(filter, suite, error);
}

int command_list(char ***words, GError **error)
{
    gboolean json = false;
    g_autofree char *filter = NULL;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "As JSON", NULL},
        {"filter", 0, 0, G_OPTION_ARG_FILENAME, &filter,
         "Only these tests, or this requirement and its tests", "GLOB|ID"},
        {0},
    };
    g_autoptr(GPtrArray) suite = suite_new();
    g_autofree char *share = program_installed(INSTALLED_SHARE, NULL);

    if (!cli_parse(words, "", "Shows the shipped tests and the spec's requirements.",
                   (const GOptionEntry *[]){entries, NULL}, error))
        return NO_VERDICT;
    if ((*words)[1]) {
        fail(error, "'list' takes no arguments; --filter chooses tests or a requirement");
        return NO_VERDICT;
    }
    if (!suite_add_shipped(suite, share, error) || !suite_add_sweeps(suite, error) ||
        (filter && !check_filter(filter, suite, error)))
        return NO_VERDICT;
    g_autoptr(GPtrArray) chosen = filter ? narrow(suite, filter) : NULL;

    (json ? print_json : print_text)(suite, chosen ? chosen : requirements_all());
    return 0;
}
