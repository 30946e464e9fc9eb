#include "fabric/netem.h"

#include "base/text.h"

enum {
    DEFAULT_LIMIT = 1000,
};

struct parser {
    char *const *word;
    const char *option;
    struct netem *netem;
    GError **error;
};

static bool at_number(const struct parser *parser)
{
    return *parser->word && (g_ascii_isdigit(**parser->word) || **parser->word == '.');
}

static bool has_value(const struct parser *parser)
{
    return *parser->word || fail(parser->error, "'%s' needs a value", parser->option);
}

static bool take_count(struct parser *parser, uint64_t most, uint64_t *count)
{
    return has_value(parser) && units_count(*parser->word++, most, count, parser->error);
}

static bool take_time(struct parser *parser, uint64_t *time)
{
    return has_value(parser) && units_time(*parser->word++, MICROSECOND, time, parser->error);
}

static bool take_probability(struct parser *parser, double *probability)
{
    return has_value(parser) && units_probability(*parser->word++, probability, parser->error);
}

static bool maybe_probability(struct parser *parser, double *probability)
{
    return !at_number(parser) || take_probability(parser, probability);
}

static bool take_chance(struct parser *parser, struct netem_chance *chance)
{
    return take_probability(parser, &chance->probability) &&
           maybe_probability(parser, &chance->correlation);
}

static bool take_keyword(struct parser *parser, const char *keyword)
{
    bool found = text_is(*parser->word, keyword);

    parser->word += found;
    return found;
}

/* The kernel uses only the low bits of a correlated draw, in which no correlation is left. */
static bool take_delay(struct parser *parser)
{
    struct netem *netem = parser->netem;
    double correlation;

    return take_time(parser, &netem->delay) &&
           (!at_number(parser) || take_time(parser, &netem->jitter)) &&
           maybe_probability(parser, &correlation);
}

static bool take_distribution(struct parser *parser)
{
    static const char *const names[] = {"uniform", "normal", "pareto", "paretonormal", NULL};
    int index = text_index(*parser->word, names);

    if (index < 0)
        return fail(parser->error, "'distribution' takes uniform, normal, pareto or paretonormal");
    parser->word++;
    parser->netem->distribution = (enum netem_distribution)index;
    return true;
}

static bool take_state_loss(struct parser *parser)
{
    struct netem *netem = parser->netem;

    netem->loss_model = NETEM_LOSS_STATE;
    if (!take_probability(parser, &netem->state.p13))
        return false;
    netem->state.p31 = 1 - netem->state.p13;
    netem->state.p23 = 1;
    return maybe_probability(parser, &netem->state.p31) &&
           maybe_probability(parser, &netem->state.p32) &&
           maybe_probability(parser, &netem->state.p23) &&
           maybe_probability(parser, &netem->state.p14);
}

static bool take_gilbert_loss(struct parser *parser)
{
    struct netem *netem = parser->netem;

    netem->loss_model = NETEM_LOSS_GILBERT_ELLIOTT;
    if (!take_probability(parser, &netem->gilbert.to_bad))
        return false;
    netem->gilbert.to_good = 1 - netem->gilbert.to_bad;
    netem->gilbert.loss_when_bad = 1;
    return maybe_probability(parser, &netem->gilbert.to_good) &&
           maybe_probability(parser, &netem->gilbert.loss_when_bad) &&
           maybe_probability(parser, &netem->gilbert.loss_when_good);
}

static bool take_loss(struct parser *parser)
{
    if (take_keyword(parser, "state"))
        return take_state_loss(parser);
    if (take_keyword(parser, "gemodel"))
        return take_gilbert_loss(parser);
    take_keyword(parser, "random");
    parser->netem->loss_model = NETEM_LOSS_RANDOM;
    return take_chance(parser, &parser->netem->loss);
}

static bool take_rate(struct parser *parser)
{
    struct netem *netem = parser->netem;

    if (!has_value(parser) || !units_rate(*parser->word++, &netem->rate, parser->error))
        return false;
    if (at_number(parser) && !take_count(parser, UINT16_MAX, &netem->overhead))
        return false;
    return !at_number(parser) || fail(parser->error, "the sim fabric has no cells for 'rate'");
}

static bool take_option(struct parser *parser)
{
    struct netem *netem = parser->netem;

    parser->option = *parser->word;
    if (take_keyword(parser, "limit"))
        return take_count(parser, UINT32_MAX, &netem->limit);
    if (take_keyword(parser, "delay") || take_keyword(parser, "latency"))
        return take_delay(parser);
    if (take_keyword(parser, "distribution"))
        return take_distribution(parser);
    if (take_keyword(parser, "loss") || take_keyword(parser, "drop"))
        return take_loss(parser);
    if (take_keyword(parser, "duplicate"))
        return take_chance(parser, &netem->duplicate);
    if (take_keyword(parser, "corrupt"))
        return take_chance(parser, &netem->corrupt);
    if (take_keyword(parser, "reorder"))
        return take_chance(parser, &netem->reorder);
    if (take_keyword(parser, "gap"))
        return take_count(parser, UINT32_MAX, &netem->gap);
    if (take_keyword(parser, "rate"))
        return take_rate(parser);
    if (take_keyword(parser, "seed"))
        return take_count(parser, UINT64_MAX, &netem->seed);
    if (take_keyword(parser, "slot") || take_keyword(parser, "ecn"))
        return fail(parser->error, "srdlab cannot do netem's '%s'", parser->option);
    return fail(parser->error,
                "'%s' is not a netem option (limit, delay, distribution, loss, duplicate, corrupt, "
                "reorder, gap, rate, seed); a unit follows its number without a space",
                parser->option);
}

/* tc knows no seed, no table for the uniform distribution and no µ, and wants lower case. */
static bool write_for_tc(char *const *words, struct netem *netem)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (; *words; words++) {
        if (text_is(*words, "seed") ||
            (text_is(*words, "distribution") && text_is(words[1], "uniform")))
            words++;
        else
            g_string_append_printf(text, " %s", *words);
    }
    g_string_replace(text, "µ", "u", 0);
    g_string_replace(text, "μ", "u", 0);
    return g_strlcpy(netem->for_tc, g_string_ascii_down(text)->str, sizeof netem->for_tc) <
           sizeof netem->for_tc;
}

bool netem_parse(char *const *words, struct netem *netem, GError **error)
{
    struct parser parser = {.word = words, .netem = netem, .error = error};

    *netem = (struct netem){.limit = DEFAULT_LIMIT};
    if (!*words)
        return fail(error, "netem needs options, such as 'delay 200us loss 2%%'");
    while (*parser.word) {
        if (!take_option(&parser))
            return false;
    }
    if (netem->reorder.probability > 0 && netem->delay == 0)
        return fail(error, "'reorder' needs a 'delay'");
    if (netem->reorder.probability == 0 && netem->gap > 0)
        return fail(error, "'gap' needs a 'reorder' probability");
    if (netem->distribution != NETEM_UNIFORM && netem->jitter == 0)
        return fail(error, "'distribution' needs a 'delay' with jitter");
    netem->gap = MAX(netem->gap, 1);
    return write_for_tc(words, netem) || fail(error, "that is too long for netem's options");
}

bool netem_parse_text(const char *text, struct netem *netem, GError **error)
{
    g_autofree char *stripped = g_strstrip(g_utf8_make_valid(text, -1));
    g_auto(GStrv) words = g_regex_split_simple("\\s+", stripped, 0, 0);

    return netem_parse(words, netem, error);
}
