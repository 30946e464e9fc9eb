#include "selection.h"

#include "common/text.h"

#include <string.h>

#define FRAME_PREFIX "frame:"

void selectors_clear(struct selectors *selectors)
{
    g_strfreev(selectors->contexts);
    g_free(selectors->from);
    g_free(selectors->to);
}

void selectors_describe(const struct selectors *selectors, GString *line)
{
    for (char **context = selectors->contexts; context && *context; context++)
        text_append_option(line, "context", *context);
    text_append_option(line, "from", selectors->from);
    text_append_option(line, "to", selectors->to);
}

static bool parse_date(const char *word, uint64_t *time)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(word, zone);

    if (!date || g_date_time_to_unix(date) < 0 || g_date_time_to_unix(date) > UINT32_MAX)
        return false;
    *time = (uint64_t)g_date_time_to_unix(date) * SECOND +
            (uint64_t)g_date_time_get_microsecond(date) * MICROSECOND;
    return true;
}

static bool parse_bound(const char *option, const char *word, struct bound *bound, GError **error)
{
    if (!word)
        return true;
    if (g_str_has_prefix(word, FRAME_PREFIX) &&
        units_count(word + strlen(FRAME_PREFIX), UINT64_MAX, &bound->value, NULL))
        bound->kind = BY_FRAME;
    else if (units_time(word, SECOND, &bound->value, NULL))
        bound->kind = BY_TIME;
    else if (parse_date(word, &bound->value))
        bound->kind = BY_DATE;
    return bound->kind != UNBOUNDED ||
           fail(error,
                "--%s takes a time since the first frame (1.5s), a frame (frame:1200) or a date "
                "(2026-01-31T08:15:00), not '%s'",
                option, word);
}

static bool parse_contexts(struct selection *selection, const char *list, GError **error)
{
    g_auto(GStrv) words = g_strsplit(*list ? list : " ", ",", 0);

    for (char **word = words; *word; word++) {
        bool is_token = g_ascii_strncasecmp(g_strstrip(*word), "0x", 2) == 0;
        uint64_t value;

        if (!units_count(*word, UINT64_MAX, &value, NULL))
            return fail(error,
                        "--context takes a number such as 0, or a token such as "
                        "0x1f2e3d4c5b6a7988, not '%s'",
                        *word);
        g_array_append_val(is_token ? selection->tokens : selection->numbers, value);
    }
    return true;
}

bool selection_parse(struct selection *selection, const struct selectors *selectors, GError **error)
{
    *selection = (struct selection){
        .numbers = g_array_new(false, false, sizeof(uint64_t)),
        .tokens = g_array_new(false, false, sizeof(uint64_t)),
    };
    for (char **list = selectors->contexts; list && *list; list++) {
        if (!parse_contexts(selection, *list, error))
            return false;
    }
    if (!parse_bound("from", selectors->from, &selection->from, error) ||
        !parse_bound("to", selectors->to, &selection->to, error))
        return false;
    return selection->from.kind != selection->to.kind ||
           selection->from.value <= selection->to.value || fail(error, "--from lies after --to");
}

void selection_clear(struct selection *selection)
{
    g_clear_pointer(&selection->numbers, g_array_unref);
    g_clear_pointer(&selection->tokens, g_array_unref);
}

static bool holds(const GArray *values, uint64_t value)
{
    for (guint i = 0; i < values->len; i++) {
        if (*AT(values, uint64_t, i) == value)
            return true;
    }
    return false;
}

bool selection_names(const struct selection *selection, uint64_t number, uint64_t token)
{
    return selection->numbers->len + selection->tokens->len == 0 ||
           (number != NEVER &&
            (holds(selection->numbers, number) || holds(selection->tokens, token)));
}

bool selection_spans(const struct selection *selection, uint64_t frame, uint64_t time,
                     uint64_t epoch)
{
    const struct bound *from = &selection->from;
    const struct bound *to = &selection->to;
    const uint64_t positions[] = {[BY_FRAME] = frame, [BY_TIME] = time, [BY_DATE] = epoch + time};

    return (from->kind == UNBOUNDED || positions[from->kind] >= from->value) &&
           (to->kind == UNBOUNDED || positions[to->kind] <= to->value);
}
