#include "parser.h"

#include <inttypes.h>
#include <string.h>

const char *const stream_op_names[] = {"send", "write", "write_immediate", "read", "mix", NULL};
const char *const clock_origin_names[] = {"boot", "launch", "start", NULL};

enum {
    MAX_RANGES = 4096,
};

struct expression *value_parse(struct parser *parser, const char *text, bool is_time)
{
    g_autofree struct expression *value =
        expression_parse(text, parser->scenario->names, parser->error);
    uint64_t constant;

    if (!value)
        return NULL;
    if (!is_time || expression_has_time(value) || strcmp(text, "0") == 0) {
        if (!is_time || !expression_is_constant(value, &constant) || constant < SRDLAB_NEVER)
            return g_steal_pointer(&value);
        fail(parser->error, "'%s' is a negative time, or too long", text);
        return NULL;
    }
    fail(parser->error, "'%s' needs a unit of time, as in 10ms", text);
    return NULL;
}

/* The codepoints have names only as the value of `ecn`, so that a scenario may bind those words. */
static const char *codepoint_as_number(const char *text)
{
    static const char *const numbers[] = {"0", "1", "2", "3"};

    for (enum ecn_codepoint ecn = ECN_NOT_ECT; ecn <= ECN_CE; ecn++) {
        if (text_is(text, ecn_name(ecn)))
            return numbers[ecn];
    }
    return text;
}

static bool parse_number(struct parser *parser, const char *text, struct argument *argument)
{
    unsigned key = argument->key;
    uint64_t value;

    argument->number = value_parse(parser, key == K_ECN ? codepoint_as_number(text) : text,
                                   key_sort(parser_words(parser), key) == IS_TIME);
    if (!argument->number)
        return false;
    if (argument->number->relative)
        return (key < MAX_FIELDS && parser_words(parser)->field(key).noun.unit == UNIT_PSN) ||
               fail(parser->error, "only psn, floor and ranges can begin with a sign");
    if (!expression_is_constant(argument->number, &value) ||
        value <= key_max(parser_words(parser), key))
        return true;
    return (value == SRDLAB_NONE && (key == F_IMMEDIATE || key == K_WRITTEN)) ||
           fail(parser->error, "%s is at most %" PRIu64 ", not %s",
                key_name(parser_words(parser), key), key_max(parser_words(parser), key), text);
}

static GBytes *unquote(const char *text)
{
    g_autoptr(GString) bytes = g_string_new(NULL);

    for (text++; *text != '"'; text++) {
        if (*text == '\\' && *++text != '"' && *text != '\\')
            return NULL;
        g_string_append_c(bytes, *text);
    }
    return text[1] == '\0' ? g_string_free_to_bytes(g_steal_pointer(&bytes)) : NULL;
}

static bool parse_bytes(struct parser *parser, const char *text, struct argument *argument)
{
    const struct names *names = parser->scenario->names;
    g_auto(GStrv) parts = g_strsplit(text, ".", 2);

    if (*text == '"') {
        argument->bytes = unquote(text);
    } else if (g_ascii_strncasecmp(text, "0x", 2) == 0) {
        argument->bytes = text_unhex(text + 2, strlen(text + 2));
    } else if (text_is(parts[1], "data")) {
        argument->name = names_find(names, parts[0]);
        if (argument->name != NO_NAME &&
            name_has_member(parser_words(parser), names_at(names, argument->name), K_DATA))
            return true;
    }
    if (!argument->bytes)
        return fail(parser->error,
                    "%s takes \"text\", 0x and pairs of hexadecimal digits, or NAME.data",
                    key_name(parser_words(parser), argument->key));
    return g_bytes_get_size(argument->bytes) <= key_max(parser_words(parser), argument->key) ||
           fail(parser->error, "%s has at most %" PRIu64 " bytes",
                key_name(parser_words(parser), argument->key),
                key_max(parser_words(parser), argument->key));
}

static void clear_range(void *pointer)
{
    struct range_expression *range = pointer;

    g_free(range->first);
    g_free(range->last);
    g_free(range->verdict);
}

/* FIRST[..LAST]:VERDICT */
static bool parse_range(struct parser *parser, const char *text, struct range_expression *range)
{
    g_auto(GStrv) halves = g_strsplit(text, ":", 2);

    if (!halves[0] || !*halves[0] || !halves[1])
        return fail(parser->error, "ranges are written like +0..+3:accepted,+5:rnr");
    g_auto(GStrv) ends = g_strsplit(halves[0], "..", 2);

    range->first = value_parse(parser, ends[0], false);
    if (range->first && ends[1])
        range->last = value_parse(parser, ends[1], false);
    if (range->first && (range->last || !ends[1]))
        range->verdict = value_parse(parser, halves[1], false);
    return range->verdict != NULL;
}

static bool parse_ranges(struct parser *parser, const char *text, struct argument *argument)
{
    g_auto(GStrv) each = g_strsplit(text, ",", MAX_RANGES + 1);

    if (g_strv_length(each) > MAX_RANGES)
        return fail(parser->error, "'ranges' lists at most %d", MAX_RANGES);
    argument->ranges = g_array_new(false, true, sizeof(struct range_expression));
    g_array_set_clear_func(argument->ranges, clear_range);
    g_array_set_size(argument->ranges, g_strv_length(each));
    for (guint i = 0; each[i]; i++) {
        if (!parse_range(parser, each[i], AT(argument->ranges, struct range_expression, i)))
            return false;
    }
    return true;
}

static bool parse_name(struct parser *parser, const char *text, struct argument *argument)
{
    const struct names *names = parser->scenario->names;
    enum sort wanted = key_sort(parser_words(parser), argument->key);

    argument->name = names_find(names, text);
    if (argument->name == NO_NAME)
        return fail(parser->error, "%s takes the name of %s, and nothing above binds '%s'",
                    key_name(parser_words(parser), argument->key), sort_phrase(wanted), text);
    enum sort sort = names_at(names, argument->name)->sort;

    return sort == wanted || fail(parser->error, "%s takes %s, and '%s' is %s",
                                  key_name(parser_words(parser), argument->key),
                                  sort_phrase(wanted), text, sort_phrase(sort));
}

static bool parse_word(struct parser *parser, const char *text, struct argument *argument)
{
    const char *const *choices = key_choices(argument->key);

    argument->word = g_ascii_strdown(text, -1);
    if (!choices || text_index(text, choices) >= 0)
        return true;
    g_autofree char *known = g_strjoinv(", ", (char **)choices);

    return fail(parser->error, "%s is one of %s, not '%s'",
                key_name(parser_words(parser), argument->key), known, text);
}

static bool parse_value(struct parser *parser, const char *text, struct argument *argument)
{
    switch (key_sort(parser_words(parser), argument->key)) {
    case IS_NUMBER:
    case IS_TIME:
        return parse_number(parser, text, argument);
    case IS_BYTES:
        return parse_bytes(parser, text, argument);
    case IS_RANGES:
        return parse_ranges(parser, text, argument);
    case IS_WORD:
        return parse_word(parser, text, argument);
    default:
        return parse_name(parser, text, argument);
    }
}

bool argument_parse(struct parser *parser, const char *word, struct argument *argument)
{
    size_t key_length = strspn(word, NAME_CHARACTERS);
    size_t sign_length = comparison_parse(word + key_length, &argument->comparison);
    g_autofree char *key = g_strndup(word, key_length);
    const char *value = word + key_length + sign_length;

    argument->name = NO_NAME;
    if (key_length == 0 || sign_length == 0 || *value == '\0')
        return fail(parser->error, "'%.60s' is not of the form key=value, without spaces", word);
    argument->key = key_named(parser_words(parser), key);
    if (argument->key == KEY_END)
        return fail(parser->error, "there is no key called '%s'", key);
    return parse_value(parser, value, argument);
}

void argument_clear(void *argument)
{
    struct argument *self = argument;

    g_free(self->number);
    g_free(self->word);
    g_bytes_unref(self->bytes);
    if (self->ranges)
        g_array_unref(self->ranges);
}

const struct argument *statement_argument(const struct statement *statement, unsigned key)
{
    for (guint i = 0; i < statement->arguments->len; i++) {
        const struct argument *argument = AT(statement->arguments, struct argument, i);

        if (argument->key == key)
            return argument;
    }
    return NULL;
}
