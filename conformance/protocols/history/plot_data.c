/* A history as the JSON that a page holds. The rows are columns of differences, which deflate to a
 * few bytes for each row, and which a browser inflates by itself. */
#include "history.h"

#include "common/text.h"

#include <inttypes.h>
#include <zlib.h>

enum column {
    TIME,
    FRAME,
    SEQUENCE,
    DELAY,
    FLIGHT,
    FLOW,
    PORT,
    KIND,
    LOST,
    COLUMNS,
};

static const char *const column_names[COLUMNS] = {
    "time", "frame", "sequence", "delay", "flight", "flow", "port", "kind", "lost",
};

static int64_t cell(const struct history_row *row, enum column column)
{
    const int64_t cells[COLUMNS] = {
        (int64_t)row->time, (int64_t)row->frame,
        row->sequence,      row->delay == NEVER ? -1 : (int64_t)row->delay,
        row->flight,        row->flow,
        row->port,          row->kind,
        row->is_lost,
    };

    return cells[column];
}

static void add_column(GString *text, const GArray *rows, enum column column)
{
    int64_t previous = 0;

    g_string_append_printf(text, "\"%s\":[", column_names[column]);
    for (guint i = 0; i < rows->len; i++) {
        int64_t value = cell(AT(rows, struct history_row, i), column);
        char digits[sizeof ",-9223372036854775808"];

        g_snprintf(digits, sizeof digits, "%s%" PRId64, i > 0 ? "," : "", value - previous);
        g_string_append(text, digits);
        previous = value;
    }
    g_string_append(text, "],");
}

/* Each flow's window is a list of times and sizes in turn. */
static void add_windows(GString *text, const GPtrArray *flows)
{
    g_string_append(text, "\"windows\":[");
    for (guint i = 0; i < flows->len; i++) {
        const GArray *window = ((const struct history_flow *)flows->pdata[i])->window;

        g_string_append(text, i > 0 ? ",[" : "[");
        for (guint j = 0; j < window->len; j++) {
            const struct window_sample *sample = AT(window, struct window_sample, j);

            g_string_append_printf(text, "%s%" PRIu64 ",%" PRIu64, j > 0 ? "," : "", sample->time,
                                   sample->bytes);
        }
        g_string_append_c(text, ']');
    }
    g_string_append_c(text, ']');
}

static char *packed_rows(const struct history *history)
{
    g_autoptr(GString) text = g_string_new("{");

    for (enum column column = 0; column < COLUMNS; column++)
        add_column(text, history->rows, column);
    add_windows(text, history->flows);
    g_string_append_c(text, '}');
    uLongf size = compressBound(text->len);
    g_autofree Bytef *packed = g_malloc(size);

    if (compress2(packed, &size, (const Bytef *)text->str, text->len, Z_BEST_SPEED) != Z_OK)
        g_error("out of memory");
    return g_base64_encode(packed, size);
}

static json_t *history_json(const struct history *history)
{
    const struct history_words *words = history->words;
    g_autofree char *rows = packed_rows(history);
    json_t *kinds = json_array();
    json_t *flows = json_array();

    for (enum history_kind kind = 0; kind < HISTORY_KINDS; kind++)
        json_array_append_new(kinds, json_string(words->kinds[kind] ? words->kinds[kind] : ""));
    for (guint i = 0; i < history->flows->len; i++) {
        const struct history_flow *flow = history->flows->pdata[i];

        json_array_append_new(flows, json_pack("{ss ss* so}", "name", flow->name, "host",
                                               flow->host, "id", json_count(flow->id)));
    }
    return json_pack("{ss ss ss ss so so so sb ss}", "title", words->title, "sequence",
                     words->sequence, "delay", words->delay, "rate", words->rate, "kinds", kinds,
                     "flows", flows, "sampling", json_count(history->sampling), "lacks_flows",
                     history->lacks_flows, "rows", rows);
}

char *history_plot_data(const GPtrArray *histories)
{
    g_autoptr(json_t) list = json_array();

    for (guint i = 0; i < histories->len; i++) {
        const struct history *history = histories->pdata[i];

        if (history->rows->len > 0)
            json_array_append_new(list, history_json(history));
    }
    return json_dumps(list, JSON_COMPACT);
}
