#include "generator.h"

#include <string.h>

enum {
    INDENT = 4,
    DECIMAL = 10,
};

struct generator generator_new(const struct generator_target *target, uint64_t seed)
{
    struct draft *draft = draft_new();

    return (struct generator){
        .prng = {prng_mix(0, seed)},
        .target = target,
        .capabilities = target->profile == PROFILE_SERVICE ? 0 : target->capabilities,
        .draft = draft,
        .text = draft->setup,
    };
}

void begin_case(struct generator *g)
{
    g->text = draft_add_case(g->draft);
}

void begin_ending(struct generator *g)
{
    g->text = g->draft->ending;
}

bool can(const struct generator *g, uint64_t needs)
{
    return (g->capabilities & needs) == needs;
}

unsigned random_below(struct generator *g, unsigned limit)
{
    return (unsigned)(prng_next(&g->prng) % limit);
}

static void append_choice(struct generator *g, const char *choices)
{
    g_auto(GStrv) words = g_strsplit(choices, "|", 0);
    const char *chosen = words[random_below(g, g_strv_length(words))];
    const char *dots = g_ascii_isdigit(*chosen) ? strstr(chosen, "..") : NULL;

    if (!dots) {
        g_string_append(g->text, chosen);
        return;
    }
    unsigned least = (unsigned)g_ascii_strtoull(chosen, NULL, DECIMAL);
    unsigned most = (unsigned)g_ascii_strtoull(dots + strlen(".."), NULL, DECIMAL);

    g_string_append_printf(g->text, "%u", least + random_below(g, most - least + 1));
}

static void append_line(struct generator *g, char *line)
{
    g->depth -= strcmp(line, "end") == 0;
    g_string_append_printf(g->text, "%*s", (int)g->depth * INDENT, "");
    g->depth += g_str_has_prefix(line, "repeat ") ? 1 : 0;
    while (line) {
        g_string_append(g->text, strsep(&line, "{"));
        if (line)
            append_choice(g, strsep(&line, "}"));
    }
    g_string_append_c(g->text, '\n');
}

G_GNUC_PRINTF(2, 0)
static void append_lines(struct generator *g, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);

    for (char *rest = text; rest;) {
        char *line = strsep(&rest, "\n");

        if (*line)
            append_line(g, line);
    }
}

void emit(struct generator *g, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    append_lines(g, format, arguments);
    va_end(arguments);
}

void emit_if(struct generator *g, uint64_t needs, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (can(g, needs))
        append_lines(g, format, arguments);
    va_end(arguments);
}
