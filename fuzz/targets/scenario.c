/* The readers of scenarios and deviations, from bytes in any encoding. */
#include "runner/scenario/scenario.h"
#include "common/text.h"
#include "report/formats/deviations.h"
#include "support/fuzz.h"

/* The lines that scenario_salvage keeps must parse as a scenario with the same steps. */
static void salvage(const char *text)
{
    g_autoptr(GString) kept = g_string_new(NULL);
    struct scenario *salvaged = scenario_salvage(text, UINT64_MAX, kept);
    struct scenario *again = salvaged ? scenario_parse("kept", kept->str, NULL, NULL) : NULL;

    FUZZ_CHECK(!salvaged || (again && again->statements->len == salvaged->statements->len),
               "salvaged-text-differs");
    scenario_free(salvaged);
    scenario_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    GError *error = NULL;
    g_autoptr(GPtrArray) deviations = deviations_load(fuzz_file(data, size), &error);

    fuzz_check_outcome(deviations != NULL, &error);
    g_autofree char *text = text_decode("input", (const char *)data, size, &error);

    fuzz_check_outcome(text != NULL, &error);
    if (!text)
        return 0;
    struct scenario *scenario = scenario_parse("input", text, NULL, &error);

    fuzz_check_outcome(scenario != NULL, &error);
    scenario_free(scenario);
    salvage(text);
    return 0;
}
