/* An adapter's replies, one on each line, through their reader, the runner and the monitor. However
 * badly an IUT behaves, it only fails its test. */
#include "iut/protocol.h"
#include "runner/play/play.h"
#include "runner/session/result_builder.h"
#include "support/fuzz.h"

#include <string.h>

enum {
    WORK_LIMIT = 2000,
};

static const char conversation[] =
#include "conversation.inc"
    ;

static struct test test = {.name = "replies"};
static const char *input;
static size_t left;
static json_t *line;

static void *open_instance(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

static void call(void *instance, const struct srdlab_request *request, struct srdlab_reply *reply)
{
    const char *end = memchr(input, '\n', left);
    size_t length = end ? (size_t)(end - input) + 1 : left;
    struct srdlab_request as_a_request;
    GError *error = NULL;

    json_decref(line);
    line = json_loadb(input, length, 0, NULL);
    input += length;
    left -= length;
    fuzz_check_outcome(protocol_read_request(line, &as_a_request, instance, &error), &error);
    bool is_valid = protocol_read_reply(line, request->op, reply, instance, &error);

    fuzz_check_outcome(is_valid, &error);
    if (!is_valid)
        reply->error = "that is no reply";
}

static void close_instance(void *instance)
{
    json_decref(g_steal_pointer(&line));
    g_ptr_array_unref(instance);
}

void fuzz_prepare(void)
{
    test.scenario = scenario_parse("conversation", conversation, NULL, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct srdlab_plugin plugin = {SRDLAB_PROTOCOL, open_instance, call,
                                                close_instance};
    const struct testbed_options options = {test.name, play_seed(1, "conversation"),
                                            .work_limit = WORK_LIMIT, .keeps_journal = true};
    GError *error = NULL;

    input = (const char *)data;
    left = size;
    struct iut *iut = iut_open(&(struct iut_target){.linked = &plugin}, &error);

    fuzz_check_outcome(iut != NULL, &error);
    if (iut && !iut_identity(iut)->is_wall) {
        struct script *script = play(test.scenario, &iut, &options);

        json_decref(result_into_json(result_of_play(&test, script)));
        g_free(journal_transcript(script->testbed->recorder->journal));
        play_free(script);
    }
    iut_close(iut);
    return 0;
}
