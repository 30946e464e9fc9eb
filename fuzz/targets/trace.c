/* The readers of traces, ping logs and tables. Whatever they make has to be a trace. */
#include "protocols/traces/convert.h"
#include "support/fuzz.h"

enum {
    PACKETS = 64,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    GError *error = NULL;
    g_autofree char *text = convert_to_trace((char *[]){fuzz_file(data, size), NULL},
                                             &(struct convert_options){0}, warnings, &error);

    fuzz_check_outcome(text != NULL, &error);
    struct trace *trace = text ? trace_parse("converted", text, &error) : NULL;
    struct trace_cursor cursor = {.trace = trace};

    if (error)
        fuzz_found("no-trace-came-of-it", "%s", error->message);
    for (uint64_t now = 0; trace && now < PACKETS; now++) {
        struct outcome outcome = trace_next(&cursor, now);

        FUZZ_CHECK(outcome.copies == 0 || outcome.copy[0].leaves_at >= now, "a-packet-left-early");
    }
    trace_free(trace);
    return 0;
}
