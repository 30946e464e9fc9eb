/* Reads the congestion windows from an implementation's event log. */
#include "history.h"

#include "common/address.h"
#include "common/text.h"

#include <string.h>

enum {
    LONGEST_LINE = 4096,
    MOST_LINES = 4000000,
};

struct logged_flow {
    struct key key; /* the token */
    struct history_flow *flow;
    GArray *samples;      /* by the log's clock */
    uint64_t anchor_time; /* likewise; or NEVER */
};

static void free_logged_flow(void *pointer)
{
    struct logged_flow *logged = pointer;

    g_array_unref(logged->samples);
    g_free(logged);
}

static GHashTable *index_by_token(const struct history *history)
{
    GHashTable *flows = key_table_new(free_logged_flow);

    for (guint i = 0; i < history->flows->len; i++) {
        struct history_flow *flow = history->flows->pdata[i];

        if (flow->anchor_time == NEVER || key_table_find(flows, NULL, flow->token))
            continue;
        struct logged_flow *logged = key_table_get(flows, NULL, flow->token, sizeof *logged);

        logged->flow = flow;
        logged->samples = g_array_new(false, false, sizeof(struct window_sample));
        logged->anchor_time = NEVER;
    }
    return flows;
}

static void take_event(struct logged_flow *logged, const json_t *event)
{
    const json_t *data = json_object_get(event, "data");
    GArray *samples = logged->samples;
    struct window_sample sample = {(uint64_t)json_integer_of(event, "time"),
                                   (uint64_t)json_integer_of(data, "cwnd")};

    if (text_is(json_text_of(event, "name"), "packet_sent") &&
        json_integer_of(data, "attempt") == 0 &&
        (uint64_t)json_integer_of(data, "psn") == logged->flow->anchor_sequence)
        logged->anchor_time = sample.time;
    if (sample.bytes == 0)
        return;
    if (samples->len == 0 ||
        AT(samples, struct window_sample, samples->len - 1)->bytes != sample.bytes)
        g_array_append_val(samples, sample);
}

static bool take_line(GHashTable *flows, const char *line, size_t length, GError **error)
{
    json_error_t problem;

    if (strspn(line, " \t") >= length)
        return true;
    g_autoptr(json_t) event = json_loadb(line, length, 0, &problem);

    if (!event)
        return fail(error, "not a line of JSON: %s", problem.text);
    if (!json_is_integer(json_object_get(event, "time")))
        return fail(error, "the event has no \"time\" in whole nanoseconds");
    struct logged_flow *logged =
        key_table_find(flows, NULL, g_ascii_strtoull(json_text_of(event, "token"), NULL, 16));

    if (logged)
        take_event(logged, event);
    return true;
}

static bool take_lines(GHashTable *flows, const char *path, const char *text, GError **error)
{
    for (unsigned number = 1; *text; number++) {
        size_t length = strcspn(text, "\n");

        if (!take_line(flows, text, length, error)) {
            text_locate_error(path, number, error);
            return false;
        }
        text += length + (text[length] == '\n');
    }
    return true;
}

static void move_to_flow(const struct logged_flow *logged, guint most_samples)
{
    struct history_flow *flow = logged->flow;
    guint step = logged->samples->len / most_samples + 1;

    g_array_set_size(flow->window, 0);
    for (guint i = 0; i < logged->samples->len; i += step) {
        struct window_sample sample = *AT(logged->samples, struct window_sample, i);

        sample.time = time_since(logged->anchor_time, sample.time + flow->anchor_time);
        g_array_append_val(flow->window, sample);
    }
}

bool history_read_event_log(struct history *history, const char *path, bool *matched,
                            GError **error)
{
    g_autofree char *text = text_read(path, error);
    g_autoptr(GHashTable) flows = index_by_token(history);
    GHashTableIter each;
    void *entry;

    if (!text || !text_check_lines(path, text, "an event log", MOST_LINES, LONGEST_LINE, error) ||
        !take_lines(flows, path, text, error))
        return false;
    for (g_hash_table_iter_init(&each, flows); g_hash_table_iter_next(&each, &entry, NULL);) {
        const struct logged_flow *logged = entry;

        if (logged->anchor_time == NEVER)
            continue;
        move_to_flow(logged, history->most_rows);
        *matched = true;
    }
    return true;
}
