/* Splits text into lines and words. */
#include "text.h"

#include <string.h>

enum {
    NO_BREAK_SPACE = 0xA0,
    KEPT_OF_AN_ERROR = 300, /* characters, at each end */
};

bool text_check_lines(const char *name, const char *text, const char *kind, unsigned most,
                      size_t longest, GError **error)
{
    for (unsigned line = 1; *text; line++) {
        const char *end = strchrnul(text, '\n');

        if (line > most)
            return fail(error, "%s: %s has at most %u lines", name, kind, most);
        if ((size_t)(end - text) > longest)
            return fail(error, "%s:%u: a line of %s has at most %zu bytes", name, line, kind,
                        longest);
        text = *end ? end + 1 : end;
    }
    return true;
}

void text_locate_error(const char *name, unsigned line, GError **error)
{
    char *message = error && *error ? (*error)->message : NULL;

    if (message && g_utf8_strlen(message, -1) > 3L * KEPT_OF_AN_ERROR) {
        const char *tail = g_utf8_offset_to_pointer(strchr(message, '\0'), -KEPT_OF_AN_ERROR);

        *g_utf8_offset_to_pointer(message, KEPT_OF_AN_ERROR) = '\0';
        (*error)->message = g_strconcat(message, " ... ", tail, NULL);
        g_free(message);
    }
    g_prefix_error(error, "%s:%u: ", name, line);
}

static bool is_space(const char *at)
{
    gunichar character = g_utf8_get_char(at);

    return character == NO_BREAK_SPACE || g_unichar_isspace(character);
}

/* Returns NULL if a quote is left open. */
static const char *end_of_word(const char *at, const char *end)
{
    bool quoted = false;

    for (; at < end && (quoted || !is_space(at)); at = g_utf8_next_char(at)) {
        if (*at == '"')
            quoted = !quoted;
        else if (quoted && *at == '\\' && at + 1 < end)
            at++;
    }
    return quoted ? NULL : at;
}

static char **split(const char *at, const char *end, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    unsigned count = 0;

    while (at < end && *at != '#') {
        if (is_space(at)) {
            at = g_utf8_next_char(at);
            continue;
        }
        const char *word_end = end_of_word(at, end);

        if (!word_end) {
            fail(error, "a quote is not closed");
            return NULL;
        }
        if (++count > TEXT_MAX_WORDS) {
            fail(error, "a line has at most %d words", TEXT_MAX_WORDS);
            return NULL;
        }
        g_autofree char *word = g_strndup(at, (size_t)(word_end - at));

        g_strv_builder_add(words, word);
        at = word_end;
    }
    return g_strv_builder_end(words);
}

bool text_each_line(const char *name, const char *text, text_line_fn *take, void *context,
                    GError **error)
{
    if (!g_utf8_validate(text, -1, NULL))
        return fail(error, "%s: not UTF-8", name);
    for (unsigned line = 1; *text; line++) {
        const char *end = strchrnul(text, '\n');
        g_auto(GStrv) words = split(text, end, error);

        if (!words || (words[0] && !take(context, line, words, error))) {
            text_locate_error(name, line, error);
            return false;
        }
        text = *end ? end + 1 : end;
    }
    return true;
}

char **text_runs(const char *text, gboolean (*matches)(gunichar character))
{
    g_autoptr(GStrvBuilder) runs = g_strv_builder_new();

    while (*text) {
        const char *end = text;

        while (*end && matches(g_utf8_get_char(end)))
            end = g_utf8_next_char(end);
        g_autofree char *run = end > text ? g_strndup(text, (size_t)(end - text)) : NULL;

        if (run)
            g_strv_builder_add(runs, run);
        text = run ? end : g_utf8_next_char(text);
    }
    return g_strv_builder_end(runs);
}

static gboolean is_no_space(gunichar character)
{
    return !g_unichar_isspace(character);
}

char **text_words(const char *line)
{
    g_autofree char *valid = g_utf8_make_valid(line, -1);

    return text_runs(valid, is_no_space);
}

bool text_is(const char *word, const char *keyword)
{
    return word && g_ascii_strcasecmp(word, keyword) == 0;
}

int text_index(const char *word, const char *const *keywords)
{
    for (int i = 0; keywords[i]; i++) {
        if (text_is(word, keywords[i]))
            return i;
    }
    return -1;
}
