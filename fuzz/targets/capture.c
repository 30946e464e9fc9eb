/* A capture file, through all that reads one: audit, replay's compiler, and the making of traces.
 */
#include "common/timers.h"
#include "protocols/traces/convert.h"
#include "report/audit/audit.h"
#include "runner/session/suite.h"
#include "support/fuzz.h"

static void audit(char *const *paths, const struct srdlab_address *complete_at)
{
    GError *error = NULL;
    struct audit *result = audit_run(&(struct audit_options){paths,
                                                             &(struct selectors){0},
                                                             NULL,
                                                             {complete_at, timers_default},
                                                             .keeps_history = true},
                                     &error);

    fuzz_check_outcome(result != NULL, &error);
    if (!result)
        return;
    g_free(audit_json(result));
    g_free(audit_text(result));
    audit_free(result);
}

static void compile(const struct recording *recording, enum role role)
{
    g_autofree char *text = recording_compile(recording, role == ROLE_SENDER, NULL);
    GError *error = NULL;

    scenario_free(text ? scenario_parse("replay", text, NULL, &error) : NULL);
    if (error)
        fuzz_found("no-scenario-came-of-it", "%s", error->message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *paths[] = {fuzz_file(data, size), NULL};
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    GError *error = NULL;
    struct recording *recording = recording_load(paths, &(struct selectors){0}, warnings, &error);
    struct srdlab_address device;

    fuzz_check_outcome(recording != NULL, &error);
    audit(paths, NULL);
    if (!recording)
        return 0;
    if (recording_busiest_device(recording, size % 2, &device))
        audit(paths, &device);
    compile(recording, ROLE_RECEIVER);
    compile(recording, ROLE_SENDER);
    recording_free(recording);
    g_autofree char *trace =
        convert_to_trace(paths, &(struct convert_options){0}, warnings, &error);

    fuzz_check_outcome(trace != NULL, &error);
    return 0;
}
