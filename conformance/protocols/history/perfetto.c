/* Histories in the Trace Event Format, which Perfetto and chrome://tracing open. Each flow is a
 * process. Times are in microseconds. */
#include "history.h"

#include "common/atomic_file.h"
#include "common/text.h"

#include <inttypes.h>

struct writer {
    struct atomic_file *output;
    GString *event;
    uint64_t events;
    guint first_process; /* that of the current history's first flow */
};

static void add_event(struct writer *writer, guint flow, uint64_t time, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* The format gives the members that are particular to the event. */
static void add_event(struct writer *writer, guint flow, uint64_t time, const char *format, ...)
{
    guint process = writer->first_process + flow;
    va_list arguments;

    g_string_printf(writer->event, "%s\n{\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03" PRIu64 ",",
                    writer->events++ > 0 ? "," : "", process, process, time / MICROSECOND,
                    time % MICROSECOND);
    va_start(arguments, format);
    g_string_append_vprintf(writer->event, format, arguments);
    va_end(arguments);
    g_string_append_c(writer->event, '}');
    atomic_file_write(writer->output, writer->event->str, writer->event->len);
}

static void add_counter(struct writer *writer, guint flow, uint64_t time, const char *name,
                        int64_t bytes)
{
    add_event(writer, flow, time, "\"ph\":\"C\",\"name\":\"%s\",\"args\":{\"bytes\":%" PRId64 "}",
              name, bytes);
}

static void add_flow(struct writer *writer, const struct history *history,
                     const struct history_flow *flow)
{
    g_autoptr(json_t) name = json_sprintf("%s: %s", history->words->title, flow->name);
    g_autofree char *quoted = json_dumps(name, JSON_ENCODE_ANY);

    add_event(writer, flow->index, 0,
              "\"ph\":\"M\",\"name\":\"process_name\",\"args\":{\"name\":%s}", quoted);
    for (guint i = 0; i < flow->window->len; i++) {
        const struct window_sample *sample = AT(flow->window, struct window_sample, i);

        add_counter(writer, flow->index, sample->time, "Window", (int64_t)sample->bytes);
    }
}

/* Slices of one name share a track, so each port gets its own. */
static void add_slice(struct writer *writer, const struct history_words *words,
                      const struct history_row *row, const char *details)
{
    g_autofree char *name =
        row->port ? g_strdup_printf("Port %u", row->port) : g_strdup(words->delay);
    g_autofree char *slice =
        g_strdup_printf("\"cat\":\"srdlab\",\"id2\":{\"local\":\"%" PRIx64 "\"},\"name\":\"%s\"",
                        writer->events, name);

    add_event(writer, row->flow, row->time, "\"ph\":\"b\",%s,%s", slice, details);
    add_event(writer, row->flow, row->time + row->delay, "\"ph\":\"e\",%s", slice);
}

static void add_row(struct writer *writer, const struct history_words *words,
                    const struct history_row *row)
{
    bool is_ordinary = row->kind == HISTORY_SENT || row->kind == HISTORY_ACCEPTED;
    g_autofree char *details =
        g_strdup_printf("\"args\":{\"%s\":%" PRId64 ",\"frame\":%" PRIu64 ",\"port\":%u}",
                        words->sequence, row->sequence, row->frame, row->port);

    if (row->delay != NEVER)
        add_slice(writer, words, row, details);
    if (!is_ordinary)
        add_event(writer, row->flow, row->time, "\"ph\":\"i\",\"name\":\"%s\",%s",
                  words->kinds[row->kind], details);
    if (row->is_lost)
        add_event(writer, row->flow, row->time, "\"ph\":\"i\",\"name\":\"lost\",%s", details);
}

static void add_history(struct writer *writer, const struct history *history)
{
    g_autofree int64_t *flights = g_new0(int64_t, history->flows->len + 1);

    for (guint i = 0; i < history->flows->len; i++)
        add_flow(writer, history, history->flows->pdata[i]);
    for (guint i = 0; i < history->rows->len; i++) {
        const struct history_row *row = AT(history->rows, struct history_row, i);

        add_row(writer, history->words, row);
        flights[row->flow] += row->flight * (int64_t)history->sampling;
        if (row->flight != 0)
            add_counter(writer, row->flow, row->time, "In flight", flights[row->flow]);
    }
    writer->first_process += history->flows->len;
}

bool history_write_perfetto(const GPtrArray *histories, const char *path, GError **error)
{
    static const char head[] = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[";
    static const char tail[] = "\n]}\n";
    g_autoptr(atomic_file_t) output = atomic_file_open_with_folder(path, error);
    g_autoptr(GString) event = g_string_new(NULL);
    struct writer writer = {output, event, .first_process = 1};

    if (!output)
        return false;
    atomic_file_write(output, head, sizeof head - 1);
    for (guint i = 0; i < histories->len; i++)
        add_history(&writer, histories->pdata[i]);
    atomic_file_write(output, tail, sizeof tail - 1);
    return atomic_file_publish(output, error);
}
