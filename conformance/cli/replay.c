#include "captures.h"
#include "test_run.h"

#include "common/text.h"
#include "runner/session/suite.h"

struct replay_options {
    struct replay_request request;
    struct srdlab_address device;
    char *role;
    char *device_text;
    gboolean print;
};

static bool read_options(struct replay_options *options, char **words, GError **error)
{
    static const char *const names[] = {"receiver", "sender", NULL};
    struct replay_request *request = &options->request;

    request->roles = options->role ? (unsigned)(text_index(options->role, names) + ROLE_RECEIVER)
                                   : ROLE_RECEIVER | ROLE_SENDER;
    if (request->roles == 0)
        return fail(error, "--role takes receiver or sender, not '%s'", options->role);
    if (options->print && !options->role)
        return fail(error, "--print needs --role");
    request->device = options->device_text ? &options->device : NULL;
    request->paths = captures_paths(words, error);
    return request->paths &&
           (!request->device ||
            captures_parse_device("device", options->device_text, &options->device, error));
}

static int play_recording(const struct run_options *run_options,
                          const struct replay_options *options, const struct recording *recording,
                          GError **error)
{
    const struct replay_request *request = &options->request;
    g_autoptr(GPtrArray) suite = suite_new();
    g_autofree char *text =
        options->print
            ? recording_compile(recording, request->roles == ROLE_SENDER, request->device)
            : NULL;

    if (text) {
        (void)fputs(text, stdout);
        return 0;
    }
    if (!options->print && !suite_add_recording(suite, recording, request, error))
        return NO_VERDICT;
    if (suite->len > 0)
        return test_run_suite(run_options, suite, NULL, error);
    fail(error, "there is nothing to replay: %s has no %s%s",
         request->device ? options->device_text : "the capture", recording_needs(recording),
         request->device ? " in that role" : "");
    return NO_VERDICT;
}

int command_replay(char ***words, GError **error)
{
    struct run_options run_options = {0};
    struct replay_options options = {0};
    g_autofree GOptionEntry *shared = run_options_entries(&run_options, OPTION_RUN_ONLY);
    g_autofree GOptionEntry *selectors = captures_entries(&options.request.selectors);
    const GOptionEntry own[] = {
        {"role", 0, 0, G_OPTION_ARG_FILENAME, &options.role,
         "The IUT's side (default: each in turn)", "receiver|sender"},
        {"device", 0, 0, G_OPTION_ARG_FILENAME, &options.device_text,
         "Whose place the IUT takes (default: the busiest in each role)", "ADDRESS:PORT"},
        {"print", 0, 0, G_OPTION_ARG_NONE, &options.print,
         "Print the scenario for that role, and run nothing", NULL},
        {0},
    };
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct recording *recording = NULL;
    int status = NO_VERDICT;

    if (cli_parse(words, "CAPTURE...",
                  "Plays one side of a capture against an implementation. Several files count as "
                  "one, and - is standard input.",
                  (const GOptionEntry *[]){own, selectors, shared, NULL}, error) &&
        read_options(&options, *words, error))
        recording =
            recording_load(options.request.paths, &options.request.selectors, warnings, error);
    cli_warn_all(warnings);
    if (captures_interruption())
        cli_warn(captures_interruption());
    if (recording) {
        status = play_recording(&run_options, &options, recording, error);
        recording_free(recording);
    }
    selectors_clear(&options.request.selectors);
    cli_clear(own);
    cli_clear(shared);
    return status;
}
