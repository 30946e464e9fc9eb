#include "ladder.h"

#include "common/units.h"
#include "report/page/markup.h"

#include <string.h>

enum {
    WIDTH = 100,          /* per cent */
    MOST_LEVEL_NAMES = 4, /* more would overlap in a narrow window, so they are turned */
};

/* A report of srdlab 1.0.0 does not tell the peers apart. */
static const char *peer_of(const struct exchange_event *event)
{
    return event->peer ? event->peer : "peers";
}

/* The host at fault comes first, and then its peers as they appear. */
static GPtrArray *hosts_of(const struct result *result)
{
    const struct result_violation *gravest = result_gravest_violation(result);
    GPtrArray *hosts = g_ptr_array_new();

    g_ptr_array_add(hosts, gravest && *gravest->host ? gravest->host : "IUT");
    for (guint i = 0; i < result->exchange->len; i++) {
        const struct exchange_event *event = result->exchange->pdata[i];

        if (event->direction != DIRECTION_LOCAL &&
            !g_ptr_array_find_with_equal_func(hosts, peer_of(event), g_str_equal, NULL))
            g_ptr_array_add(hosts, (void *)peer_of(event));
    }
    return hosts;
}

static unsigned position_of(GPtrArray *hosts, const char *name)
{
    guint index = 0;

    g_ptr_array_find_with_equal_func(hosts, name, g_str_equal, &index);
    return index * WIDTH / MAX(hosts->len - 1, 1);
}

/* The arrow of a dropped packet ends just short of its goal, on no host's line. */
static void add_event(GString *page, const struct exchange_event *event, GPtrArray *hosts)
{
    static const char *const ways[] = {"local", "in", "out"};
    unsigned length = position_of(hosts, peer_of(event));
    unsigned gap = event->dropped ? MIN(length, WIDTH / MAX(hosts->len - 1, 1)) / 2 : 0;

    markup(page, "<div class=\"event %s%s%s\"><time>%s</time><p><span>%s", ways[event->direction],
           event->dropped ? " dropped" : "", event->marked ? " marked" : "",
           units_show_time(event->time_ns).text, event->text);
    if (event->dropped)
        markup(page, " <b>dropped: %s</b>", event->dropped);
    markup(page, "</span></p>");
    if (event->direction != DIRECTION_LOCAL)
        markup(page, "<div class=\"arrow\" style=\"left:%u%%;width:%u%%\"></div>",
               event->direction == DIRECTION_IN ? gap : 0, length - gap);
    markup(page, "</div>\n");
}

static void add_lifelines(GString *page, GPtrArray *hosts)
{
    size_t longest = 0;

    for (guint i = 0; i < hosts->len; i++)
        longest = MAX(longest, strlen(hosts->pdata[i]));
    if (hosts->len > MOST_LEVEL_NAMES)
        markup(page, "<div class=\"ladder crowded\" style=\"margin-top:%zuch\">", longest + 2);
    else
        markup(page, "<div class=\"ladder\">");
    for (guint i = 0; i < hosts->len; i++)
        markup(page, "<div class=\"lifeline\" style=\"left:%u%%\"><b>%s</b></div>",
               position_of(hosts, hosts->pdata[i]), (const char *)hosts->pdata[i]);
}

void ladder_add(GString *page, const struct result *result)
{
    const struct result_violation *gravest = result_gravest_violation(result);
    const GPtrArray *events = result->exchange;

    if (!events || events->len == 0)
        return;
    g_autoptr(GPtrArray) hosts = hosts_of(result);
    const struct exchange_event *last = events->pdata[events->len - 1];

    add_lifelines(page, hosts);
    for (guint i = 0; i < events->len; i++)
        add_event(page, events->pdata[i], hosts);
    if (gravest && !last->marked)
        add_event(page,
                  &(struct exchange_event){gravest->time_ns, DIRECTION_LOCAL, gravest->message,
                                           .marked = true},
                  hosts);
    markup(page, "</div>\n");
}
