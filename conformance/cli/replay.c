#include "captures.h"
#include "test_run.h"

#include "common/text.h"
#include "runner/session/suite.h"

struct choice {
    struct replay_request request;
    struct srdlab_address device;
    char *role;
    char *device_text;
    gboolean print;
};

static bool read_choice(struct choice *choice, char **words, GError **error)
{
    static const char *const names[] = {"receiver", "sender", NULL};
    struct replay_request *request = &choice->request;

    request->roles = choice->role ? (unsigned)(text_index(choice->role, names) + ROLE_RECEIVER)
                                  : ROLE_RECEIVER | ROLE_SENDER;
    if (request->roles == 0)
        return fail(error, "--role takes receiver or sender, not '%s'", choice->role);
    if (choice->print && !choice->role)
        return fail(error, "--print needs --role");
    request->device = choice->device_text ? &choice->device : NULL;
    request->paths = captures_paths(words, error);
    return request->paths &&
           (!request->device ||
            captures_parse_device("device", choice->device_text, &choice->device, error));
}

static int play_flow(const struct run_options *run_options, const struct choice *choice,
                     const struct flow *flow, GError **error)
{
    const struct replay_request *request = &choice->request;
    g_autoptr(GPtrArray) suite = suite_new();
    g_autofree char *text =
        choice->print ? suite_compile(flow, request->roles, request->device) : NULL;

    if (text) {
        (void)fputs(text, stdout);
        return 0;
    }
    if (!choice->print && !suite_add_flow(suite, flow, request, error))
        return NO_VERDICT;
    if (suite->len > 0)
        return test_run_suite(run_options, suite, error);
    fail(error, "there is nothing to replay: %s has no OPEN, data or UD packet%s",
         request->device ? choice->device_text : "the capture",
         request->device ? " in that role" : "");
    return NO_VERDICT;
}

int command_replay(char ***words, GError **error)
{
    struct run_options run_options = {0};
    struct choice choice = {0};
    g_autofree GOptionEntry *shared = run_options_entries(&run_options, OPTION_RUN_ONLY);
    g_autofree GOptionEntry *selectors = captures_entries(&choice.request.selectors);
    const GOptionEntry own[] = {
        {"role", 0, 0, G_OPTION_ARG_FILENAME, &choice.role,
         "The IUT's side (default: each in turn)", "receiver|sender"},
        {"device", 0, 0, G_OPTION_ARG_FILENAME, &choice.device_text,
         "Whose place the IUT takes (default: the busiest in each role)", "ADDRESS:PORT"},
        {"print", 0, 0, G_OPTION_ARG_NONE, &choice.print,
         "Print the scenario for that role, and run nothing", NULL},
        {0},
    };
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct flow *flow = NULL;
    int status = NO_VERDICT;

    if (cli_parse(words, "CAPTURE...",
                  "Plays one side of a capture against an implementation. Several files count as "
                  "one, and - is standard input.",
                  (const GOptionEntry *[]){own, selectors, shared, NULL}, error) &&
        read_choice(&choice, *words, error))
        flow = flow_load(choice.request.paths, &choice.request.selectors, warnings, error);
    cli_warn_all(warnings);
    if (captures_interruption())
        cli_warn(captures_interruption());
    if (flow) {
        status = play_flow(&run_options, &choice, flow, error);
        flow_free(flow);
    }
    selectors_clear(&choice.request.selectors);
    cli_clear(own);
    cli_clear(shared);
    return status;
}
