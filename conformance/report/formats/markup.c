#include "markup.h"

#include "common/text.h"

#include <inttypes.h>

enum {
    LADDER_WIDTH = 1060,
    HOST_X = 110,
    PEER_X = LADDER_WIDTH - 20,
    ROW = 26,
    ARROW = 8,
    LONGEST_LABEL = 136,
    PLOT_WIDTH = 300,
    PLOT_HEIGHT = 100,
    MARGIN = 16,
    DROPS_SHOWN = 10,
};

void markup(GString *page, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *escaped = g_markup_vprintf_escaped(format, arguments);

    va_end(arguments);
    g_string_append(page, escaped);
}

static void add_event(GString *page, const struct exchange_event *event, int y)
{
    const char *text = event->text;
    g_autofree char *label = g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), LONGEST_LABEL));
    bool is_out = event->direction == DIRECTION_OUT;

    markup(page,
           "<g class=\"%s\"><title>%s</title><text x=\"0\" y=\"%d\">%s</text><text x=\"%d\" "
           "y=\"%d\">%s</text>",
           event->marked ? "marked" : "", text, y, units_show_time(event->time_ns).text,
           HOST_X + 2 * ARROW, y - 4, label);
    if (event->direction != DIRECTION_LOCAL)
        markup(page,
               "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/><path d=\"M%d %d l%d -4 v8 z\"/>",
               HOST_X, PEER_X, y, y, is_out ? PEER_X : HOST_X, y, is_out ? -ARROW : ARROW);
    else
        markup(page, "<circle cx=\"%d\" cy=\"%d\" r=\"3\"/>", HOST_X, y - 7);
    markup(page, "</g>\n");
}

void markup_ladder(GString *page, const GPtrArray *exchange)
{
    int events = exchange ? (int)exchange->len : 0;
    int height = (events + 1) * ROW + MARGIN;

    if (events == 0)
        return;
    markup(page, "<svg class=\"ladder\" role=\"img\" viewBox=\"0 0 %d %d\" width=\"%d\">",
           LADDER_WIDTH, height, LADDER_WIDTH);
    markup(page,
           "<text x=\"%d\" y=\"12\" text-anchor=\"middle\">IUT</text>"
           "<text x=\"%d\" y=\"12\" text-anchor=\"middle\">peers</text>",
           HOST_X, PEER_X);
    markup(page, "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/>", HOST_X, HOST_X, MARGIN, height);
    markup(page, "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/>\n", PEER_X, PEER_X, MARGIN,
           height);
    for (int i = 0; i < events; i++)
        add_event(page, exchange->pdata[i], MARGIN + (i + 1) * ROW);
    markup(page, "</svg>\n");
}

static uint64_t largest(const GArray *numbers)
{
    uint64_t most = 1;

    for (size_t i = 0; i < numbers->len; i++)
        most = MAX(most, *AT(numbers, uint64_t, i));
    return most;
}

/* In pixels above the plot's base line. */
static int height_of(const GArray *numbers, size_t index)
{
    return (int)((double)*AT(numbers, uint64_t, index) / (double)largest(numbers) *
                 (double)PLOT_HEIGHT);
}

static void begin_plot(GString *page, const char *top)
{
    markup(page,
           "<figure><svg role=\"img\" width=\"%d\" height=\"%d\"><text y=\"11\">%s</text>"
           "<line x2=\"%d\" y1=\"%d\" y2=\"%d\"/>",
           PLOT_WIDTH, PLOT_HEIGHT + MARGIN + 1, top, PLOT_WIDTH, PLOT_HEIGHT + MARGIN,
           PLOT_HEIGHT + MARGIN);
}

void markup_drops(GString *page, const struct traffic *traffic)
{
    const GPtrArray *drops = traffic ? traffic->drops : NULL;

    if (!drops || drops->len == 0)
        return;
    markup(page, "<details><summary>Dropped packets: %" PRIu64 "</summary><ul>", traffic->dropped);
    for (guint i = 0; i < MIN(drops->len, DROPS_SHOWN); i++) {
        const struct drop_count *count = drops->pdata[i];

        markup(page, "<li>%" PRIu64 ": %s at %s", count->packets, count->cause, count->place);
    }
    if (drops->len > DROPS_SHOWN)
        markup(page, "<li>report.json has the other %u counts", drops->len - DROPS_SHOWN);
    markup(page, "</ul></details>");
}

void markup_plots(GString *page, const struct traffic *traffic)
{
    if (!traffic || traffic->latency_ns->len < 2 || traffic->paths->len == 0)
        return;
    const GArray *latency = traffic->latency_ns;
    const GArray *paths = traffic->paths;
    size_t points = latency->len;
    size_t bars = paths->len;
    g_autofree char *most = g_strdup_printf("up to %" PRIu64 " packets", largest(paths));
    g_autofree char *slowest = g_strconcat("up to ", units_show_time(largest(latency)).text, NULL);

    markup(page, "<details><summary>Latency and paths; median %s</summary>",
           units_show_time(*AT(latency, uint64_t, points / 2)).text);
    begin_plot(page, slowest);
    markup(page, "<polyline points=\"");
    for (size_t i = 0; i < points; i++)
        markup(page, "%zu,%d ", i * PLOT_WIDTH / (points - 1),
               PLOT_HEIGHT + MARGIN - height_of(latency, i));
    markup(page,
           "\"/></svg><figcaption>Post to completion, fastest to slowest</figcaption></figure>");
    begin_plot(page, most);
    for (size_t i = 0; i < bars; i++)
        markup(page, "<rect x=\"%zu\" y=\"%d\" width=\"%zu\" height=\"%d\"/>",
               i * PLOT_WIDTH / bars, PLOT_HEIGHT + MARGIN - height_of(paths, i),
               MAX(PLOT_WIDTH * 9 / 10 / bars, 1), height_of(paths, i));
    markup(page, "</svg><figcaption>Forward packets on each path</figcaption></figure></details>");
}
