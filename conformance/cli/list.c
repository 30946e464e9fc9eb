#include "cli.h"

#include "common/program.h"
#include "iut/protocol.h"
#include "report/formats/report.h"
#include "runner/session/suite.h"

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
    putchar('\n');
}

static void print_text(const GPtrArray *suite, const GPtrArray *requirements)
{
    printf("%u tests\n", suite->len);
    for (guint i = 0; i < suite->len; i++) {
        const struct test *test = suite->pdata[i];

        printf("  %-7s %-40s %s\n", test->profile, test->name, test->scenario->title);
    }
    printf("\n%u requirements\n", requirements->len);
    for (guint i = 0; i < requirements->len; i++) {
        const struct requirement *requirement = requirements->pdata[i];

        printf("  %-11s %s%s\n", requirement->id,
               g_str_equal(requirement->profile, "tunnel") ? "(Tunnel only) " : "",
               requirement->text);
    }
}

int command_list(char ***words, GError **error)
{
    gboolean json = false;
    const GOptionEntry entries[] = {{"json", 0, 0, G_OPTION_ARG_NONE, &json, "As JSON", NULL}, {0}};
    g_autoptr(GPtrArray) suite = suite_new();
    g_autofree char *share = program_installed(INSTALLED_SHARE, NULL);

    if (!cli_parse(words, "", "Shows the shipped tests and the spec's requirements.",
                   (const GOptionEntry *[]){entries, NULL}, error))
        return NO_VERDICT;
    if ((*words)[1]) {
        fail(error, "'list' takes no arguments");
        return NO_VERDICT;
    }
    if (!suite_add_shipped(suite, share, error) || !suite_add_sweeps(suite, error))
        return NO_VERDICT;
    (json ? print_json : print_text)(suite, requirements_all());
    return 0;
}
