#include "expression.h"

#include "common/text.h"
#include "network/model/fabric.h"

#include <string.h>

enum {
    MAX_OPERANDS = 256,
};

static const char operators[] = "+-*/";

static const char *const variable_names[] = {
    "deadline",  "idle",    "rto_max",    "ack_delay", "rnr_min",     "rnr_max",
    "latency",   "now",     "i",          "max_send",  "max_message", "posted",
    "succeeded", "failed",  "delivered",  "sent",      "resent",      "packets",
    "ports",     "dropped", "duplicated", "corrupted", "reordered",   NULL,
};

static const char *const signs[] = {"=", "!=", "<", "<=", ">", ">="};

/* The variable of a word such as "route3", or -1. */
static int route_variable(const char *word, const char *prefix)
{
    guint64 route;

    if (g_ascii_strncasecmp(word, prefix, strlen(prefix)) != 0 ||
        !g_ascii_string_to_unsigned(word + strlen(prefix), 10, 0, FABRIC_MAX_PATHS - 1, &route,
                                    NULL))
        return -1;
    return V_PATH + (int)route;
}

static bool read_reserved(const struct vocabulary *words, const char *word, struct operand *operand)
{
    int variable = MAX(text_index(word, variable_names), route_variable(word, "path"));

    if (variable >= 0) {
        operand->kind = OPERAND_VARIABLE;
        operand->value = (uint64_t)variable;
        operand->is_time = variable < V_I;
        return true;
    }
    if (text_is(word, "none") || text_is(word, "forever")) {
        operand->value = text_is(word, "none") ? SRDLAB_NONE : UINT32_MAX;
        return true;
    }
    return words->constant(word, &operand->value);
}

bool expression_reserves(const struct vocabulary *words, const char *word)
{
    struct operand unused;

    return read_reserved(words, word, &unused);
}

static bool read_literal(const char *word, struct operand *operand, GError **error)
{
    bool is_count = word[strspn(word, G_CSET_DIGITS)] == '\0' || g_ascii_tolower(word[1]) == 'x';

    operand->is_time = !is_count;
    if (is_count)
        return units_count(word, UINT64_MAX, &operand->value, error);
    return units_time(word, 0, &operand->value, NULL) ||
           fail(error,
                "'%s' is neither a whole number nor a time of up to a day, such as 200us, 1.5ms or "
                "2s",
                word);
}

static bool read_member(const char *word, const struct names *names, struct operand *operand,
                        GError **error)
{
    g_auto(GStrv) parts = g_strsplit(word, ".", 2);
    unsigned index = names_find(names, parts[0]);

    if (index == NO_NAME)
        return fail(error, "'%s' is not a variable, a status or a name bound above", parts[0]);
    const struct name *name = names_at(names, index);

    if (!parts[1] && name->sort != IS_QP)
        return fail(error, "'%s' is %s; say which of its numbers, as in %s.size", word,
                    sort_phrase(name->sort), word);
    operand->kind = OPERAND_MEMBER;
    operand->value = index;
    operand->key = parts[1] ? key_named(names_words(names), parts[1]) : K_NUMBER;
    operand->is_time = operand->key == K_TIME;
    return (operand->key < MEMBER_END && name_has_member(names_words(names), name, operand->key)) ||
           fail(error, "'%s' has no number called '%s'", parts[0], parts[1]);
}

static bool read_drop_cause(const char *cause, struct operand *operand, GError **error)
{
    g_autofree char *known = g_strjoinv(" ", (char **)drop_cause_names);
    int index = text_index(cause, drop_cause_names);

    if (index < 0)
        return fail(error, "after 'dropped.' comes one of: %s", known);
    operand->kind = OPERAND_VARIABLE;
    operand->value = V_DROPPED_BY + (unsigned)index;
    return true;
}

static bool read_operand(const char *word, const struct names *names, struct operand *operand,
                         GError **error)
{
    const struct vocabulary *words = names_words(names);

    if (g_ascii_isdigit(*word))
        return read_literal(word, operand, error);
    if (g_ascii_strncasecmp(word, "dropped.", strlen("dropped.")) == 0)
        return read_drop_cause(word + strlen("dropped."), operand, error);
    /* These words are not reserved, because a scenario for release 1.0.0 may use them as names. */
    int variable = text_is(word, "marked") ? V_MARKED : route_variable(word, "route");

    if (variable >= 0 && names_find(names, word) == NO_NAME) {
        operand->kind = OPERAND_VARIABLE;
        operand->value = (uint64_t)variable;
        return true;
    }
    if (words->unreserved_constant && names_find(names, word) == NO_NAME &&
        words->unreserved_constant(word, &operand->value))
        return true;
    return read_reserved(words, word, operand) || read_member(word, names, operand, error);
}

struct expression *expression_parse(const char *text, const struct names *names, GError **error)
{
    size_t most = 1;

    for (const char *at = text; *at; at++)
        most += strchr(operators, *at) != NULL;
    if (most > MAX_OPERANDS) {
        fail(error, "a value has at most %d operands", MAX_OPERANDS);
        return NULL;
    }
    g_autofree struct expression *expression =
        g_malloc0(sizeof *expression + most * sizeof(struct operand));
    const char *at = text;

    expression->relative = *at == '+' || *at == '-';
    do {
        struct operand *operand = &expression->operands[expression->count++];

        operand->sign = '+';
        if (at > text || expression->relative)
            operand->sign = *at++;
        size_t length = strcspn(at, operators);
        g_autofree char *word = g_strndup(at, length);

        if (length == 0) {
            fail(error, "a value is missing in '%s' (a value has no spaces in it)", text);
            return NULL;
        }
        if (!read_operand(word, names, operand, error))
            return NULL;
        at += length;
    } while (*at);
    return g_steal_pointer(&expression);
}

bool expression_has_time(const struct expression *expression)
{
    for (unsigned i = 0; i < expression->count; i++) {
        if (expression->operands[i].is_time)
            return true;
    }
    return false;
}

bool expression_has_counts(const struct expression *expression)
{
    for (unsigned i = 0; i < expression->count; i++) {
        const struct operand *operand = &expression->operands[i];

        if ((operand->kind == OPERAND_VARIABLE && operand->value >= V_POSTED) ||
            (operand->kind == OPERAND_MEMBER && operand->key >= K_SUCCEEDED &&
             operand->key <= K_LOST))
            return true;
    }
    return false;
}

bool expression_has_variable(const struct expression *expression, enum variable variable)
{
    for (unsigned i = 0; i < expression->count; i++) {
        const struct operand *operand = &expression->operands[i];

        if (operand->kind == OPERAND_VARIABLE && operand->value == variable)
            return true;
    }
    return false;
}

static uint64_t note_need(void *needs_a_run, const struct operand *operand)
{
    (void)operand;
    *(bool *)needs_a_run = true;
    return 1;
}

bool expression_is_constant(const struct expression *expression, uint64_t *value)
{
    bool needs_a_run = false;

    *value = expression_value(expression, note_need, &needs_a_run);
    return !needs_a_run;
}

uint64_t expression_value(const struct expression *expression, operand_fn *value_of, void *context)
{
    uint64_t sum = 0;
    uint64_t term = 0;
    bool negative = false;

    for (unsigned i = 0; i < expression->count; i++) {
        const struct operand *operand = &expression->operands[i];
        uint64_t value =
            operand->kind == OPERAND_LITERAL ? operand->value : value_of(context, operand);

        if (operand->sign == '*') {
            term *= value;
        } else if (operand->sign == '/') {
            term = value ? term / value : 0;
        } else {
            sum += negative ? -term : term;
            negative = operand->sign == '-';
            term = value;
        }
    }
    return sum + (negative ? -term : term);
}

size_t comparison_parse(const char *text, enum comparison *comparison)
{
    /* Backwards, so that "<=" is tried before "<". */
    for (int i = AT_LEAST; i >= EQUAL; i--) {
        if (g_str_has_prefix(text, signs[i])) {
            *comparison = (enum comparison)i;
            return strlen(signs[i]);
        }
    }
    return 0;
}

bool comparison_holds(uint64_t left, enum comparison comparison, uint64_t right)
{
    if (left == right)
        return comparison == EQUAL || comparison == AT_MOST || comparison == AT_LEAST;
    if (left < right)
        return comparison == UNEQUAL || comparison == LESS || comparison == AT_MOST;
    return comparison == UNEQUAL || comparison == GREATER || comparison == AT_LEAST;
}
