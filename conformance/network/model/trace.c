#include "trace.h"

#include "common/text.h"

enum {
    TRACE_MAX_LINE = 1 << 16,
};

struct step {
    uint64_t packets;
    uint64_t delay;
    uint64_t copy_delay; /* after the first; NEVER for no duplicate */
    bool drop;
    bool corrupt;
};

struct trace {
    GArray *steps;
};

static bool take_time(char ***word, const char *keyword, uint64_t *time, GError **error)
{
    if (!**word)
        return fail(error, "'%s' needs a time, such as 200us", keyword);
    return units_time(*(*word)++, 0, time, error);
}

static bool take_effect(char ***word, struct step *step, GError **error)
{
    const char *keyword = *(*word)++;

    if (text_is(keyword, "delay"))
        return take_time(word, keyword, &step->delay, error);
    if (text_is(keyword, "duplicate")) {
        step->copy_delay = 0;
        return !**word || !g_ascii_isdigit(***word) ||
               take_time(word, keyword, &step->copy_delay, error);
    }
    if (text_is(keyword, "drop"))
        step->drop = true;
    else if (text_is(keyword, "corrupt"))
        step->corrupt = true;
    else if (!text_is(keyword, "pass"))
        return fail(error, "'%s' is not pass, drop, delay, duplicate or corrupt", keyword);
    return true;
}

static bool take_line(void *context, unsigned line, char **words, GError **error)
{
    struct trace *trace = context;
    struct step step = {.packets = 1, .copy_delay = NEVER};

    (void)line;
    if (text_is(words[0], "format"))
        return (text_is(words[1], "1") && !words[2]) ||
               fail(error, "this srdlab reads only traces of format 1");
    if (g_ascii_isdigit(*words[0]) && !units_count(*words++, UINT32_MAX, &step.packets, error))
        return false;
    if (step.packets == 0 || !*words)
        return fail(error, "a line is a count of one or more, if any, and what happens: '3 drop'");
    while (*words) {
        if (!take_effect(&words, &step, error))
            return false;
    }
    if (step.drop && (step.corrupt || step.delay > 0 || step.copy_delay != NEVER))
        return fail(error, "nothing else can happen to a packet that is dropped");
    g_array_append_val(trace->steps, step);
    return true;
}

struct trace *trace_parse(const char *name, const char *text, GError **error)
{
    if (!text_check_lines(name, text, "a trace", TRACE_MAX_LINES, TRACE_MAX_LINE, error))
        return NULL;
    struct trace *trace = g_new(struct trace, 1);

    trace->steps = g_array_new(false, false, sizeof(struct step));
    if (text_each_line(name, text, take_line, trace, error) &&
        (trace->steps->len > 0 || fail(error, "%s:1: the trace has no packets", name)))
        return trace;
    trace_free(trace);
    return NULL;
}

struct trace *trace_load(const char *path, GError **error)
{
    g_autofree char *text = text_read(path, error);

    return text ? trace_parse(path, text, error) : NULL;
}

void trace_free(struct trace *trace)
{
    if (trace)
        g_array_unref(trace->steps);
    g_free(trace);
}

struct outcome trace_next(struct trace_cursor *cursor, uint64_t now)
{
    struct outcome outcome = {.copies = 1, .copy = {{.leaves_at = now}}, .cause = DROP_TRACE};

    if (!cursor->trace)
        return outcome;
    const GArray *steps = cursor->trace->steps;
    const struct step *step = AT(steps, struct step, cursor->step);

    if (++cursor->used == step->packets) {
        cursor->used = 0;
        cursor->step = (cursor->step + 1) % steps->len;
    }
    outcome.copies = !step->drop;
    outcome.copy[0].leaves_at += step->delay;
    outcome.copy[0].corrupted = step->corrupt;
    if (step->copy_delay != NEVER)
        outcome.copy[outcome.copies++].leaves_at = outcome.copy[0].leaves_at + step->copy_delay;
    return outcome;
}
