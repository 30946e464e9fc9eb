#include "mutators/grammar.h"

#include <string.h>

enum {
    MAX_KINDS = 16,
};

struct expansion {
    const struct grammar_context *grammar_context;
    char *names[MAX_KINDS]; /* as chosen for this step */
    GString *prerequisites;
};

static const char *find_rule(const struct grammar *grammar, const char *name, size_t length)
{
    for (const struct rule *rule = grammar->rules; rule->name; rule++) {
        if (strlen(rule->name) == length && strncmp(rule->name, name, length) == 0)
            return rule->alternatives;
    }
    return NULL;
}

static bool begins_with_any(const char *line, const char *beginnings)
{
    line += strspn(line, " ");
    for (const char *at = beginnings; *at;) {
        size_t length = strcspn(at, "|");

        if (strncmp(line, at, length) == 0 && line[length] == ' ')
            return true;
        at += length + (at[length] == '|');
    }
    return false;
}

/* Picks a name of that kind, preferring recent ones. Returns NULL if no line binds one. */
static char *choose_name(const struct grammar_context *grammar_context, const struct kind *kind)
{
    const char *chosen = NULL;

    for (unsigned i = grammar_context->count; i-- > 0;) {
        const char *binding = strstr(grammar_context->lines[i], " as ");

        if (binding && begins_with_any(grammar_context->lines[i], kind->binding_statements)) {
            chosen = binding + strlen(" as ");
            if (random_below(grammar_context->prng, 2) == 0)
                break;
        }
    }
    return chosen ? g_strndup(chosen, strcspn(chosen, " #")) : NULL;
}

static void append_host(const struct grammar_context *grammar_context, GString *text)
{
    for (unsigned i = 0; i < grammar_context->count; i++) {
        if (g_str_has_prefix(grammar_context->lines[i], "hosts ")) {
            g_auto(GStrv) words = g_strsplit(grammar_context->lines[i], " ", -1);

            g_string_append(
                text, words[1 + random_below(grammar_context->prng, g_strv_length(words) - 1)]);
            return;
        }
    }
}

static void expand(struct expansion *expansion, const char *alternatives, GString *text);

/* NOLINTBEGIN(misc-no-recursion): no rule leads back to itself, and no prerequisite to its kind. */

static void append_name(struct expansion *expansion, const char *name, size_t length, GString *text)
{
    const struct kind *kinds = expansion->grammar_context->grammar->kinds;
    const struct kind *kind = kinds;

    while (kind->name && (strlen(kind->name) != length || strncmp(kind->name, name, length) != 0))
        kind++;
    if (!kind->name) {
        append_host(expansion->grammar_context, text);
        return;
    }
    char **chosen = &expansion->names[kind - kinds];

    if (!*chosen)
        *chosen = choose_name(expansion->grammar_context, kind);
    if (!*chosen) {
        g_autoptr(GString) prerequisite = g_string_new(NULL);

        *chosen = g_strdup(strrchr(kind->prerequisite, ' ') + 1);
        expand(expansion, kind->prerequisite, prerequisite);
        g_string_append_printf(expansion->prerequisites, "%s\n", prerequisite->str);
    }
    g_string_append(text, *chosen);
}

static void expand(struct expansion *expansion, const char *alternatives, GString *text)
{
    const char *at = alternatives;
    unsigned count = 1;

    for (const char *bar = alternatives; (bar = strchr(bar, '|')); bar++) {
        if (random_below(expansion->grammar_context->prng, ++count) == 0)
            at = bar + 1;
    }
    while (*at && *at != '|') {
        size_t length = strspn(at + 1, *at == '$' ? "abcdefghijklmnopqrstuvwxyz"
                                                  : "abcdefghijklmnopqrstuvwxyz_ 23");
        const char *rule = *at == '<' && at[length + 1] == '>'
                               ? find_rule(expansion->grammar_context->grammar, at + 1, length)
                               : NULL;

        if (rule)
            expand(expansion, rule, text);
        else if (*at == '$')
            append_name(expansion, at + 1, length, text);
        else
            g_string_append_c(text, *at);
        at += rule ? length + 2 : *at == '$' ? length + 1 : 1;
    }
}

/* NOLINTEND(misc-no-recursion) */

char *grammar_expand(const struct grammar_context *grammar_context, const char *rule)
{
    const char *alternatives = find_rule(grammar_context->grammar, rule, strlen(rule));

    if (!alternatives)
        return NULL;
    struct expansion expansion = {grammar_context, .prerequisites = g_string_new(NULL)};
    g_autoptr(GString) text = g_string_new(NULL);

    expand(&expansion, alternatives, text);
    for (size_t i = 0; i < MAX_KINDS; i++)
        g_free(expansion.names[i]);
    return g_string_free(g_string_append(expansion.prerequisites, text->str), false);
}
