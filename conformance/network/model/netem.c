#include "netem.h"

#include "common/text.h"
#include "netem_tc.h"

#include <string.h>

enum {
    DEFAULT_LIMIT = 1000,
    LONGEST_JITTER = INT32_MAX, /* the kernel cuts it to this */
    LEAST_RATE = 8,             /* the kernel counts whole bytes, and takes none for no limit */
};

/* Above any time or rate. */
#define LARGEST_NUMBER 1e18

const char *const netem_distribution_names[] = {"uniform", "normal", "pareto", "paretonormal",
                                                NULL};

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
    if (*parser->word)
        return true;
    fail(parser->error, "'%s' needs a value", parser->option);
    return false;
}

static bool take_count(struct parser *parser, uint64_t most, uint64_t *count)
{
    return has_value(parser) && units_count(*parser->word++, most, count, parser->error);
}

/* tc reads numbers with strtod, and prints some with an exponent. Returns the next word with its
 * number in plain digits. */
static char *take_plain_number(struct parser *parser)
{
    const char *word = *parser->word++;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    char *unit;
    double number = g_ascii_strtod(word, &unit);
    bool is_plain = word + strspn(word, G_CSET_DIGITS ".") >= unit;

    if (is_plain || !(number >= 0 && number < LARGEST_NUMBER))
        return g_strdup(word);
    return g_strconcat(g_ascii_formatd(digits, sizeof digits, "%.15f", number), unit, NULL);
}

static bool take_time(struct parser *parser, uint64_t *time)
{
    if (!has_value(parser))
        return false;
    g_autofree char *word = take_plain_number(parser);

    return units_time(word, MICROSECOND, time, parser->error);
}

static bool take_probability(struct parser *parser, double *probability)
{
    if (!has_value(parser))
        return false;
    g_autofree char *word = take_plain_number(parser);

    return units_probability(word, probability, parser->error);
}

/* tc reads the number of packets as it reads a size in bytes, so 10k is 10,240. It prints
 * that number as a signed one, so 2^31 and more come back negative. */
static bool take_limit(struct parser *parser)
{
    static const char *const units[] = {"",   "b",    "k", "kb", "kbit", "m",
                                        "mb", "mbit", "g", "gb", "gbit", NULL};
    static const double sizes[] = {1,      1,      0x1p10, 0x1p10, 0x1p7, 0x1p20,
                                   0x1p20, 0x1p17, 0x1p30, 0x1p30, 0x1p27};

    if (!has_value(parser))
        return false;
    const char *word = *parser->word++;
    char *unit;
    double number = g_ascii_strtod(word, &unit);
    int index = unit > word ? text_index(unit, units) : -1;

    if (index == 0 && number <= -1 && number >= INT32_MIN)
        number += 0x1p32;
    if (index < 0 || !(number >= 0 && number * sizes[index] <= UINT32_MAX))
        return fail(parser->error, "'%s' is not a whole number from 0 to %u, such as 1000 or 10k",
                    word, UINT32_MAX);
    parser->netem->limit = (uint64_t)(number * sizes[index]);
    return true;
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

/* Like tc, takes any beginning of an option's name. */
static bool take_name(struct parser *parser, const char *name)
{
    size_t length = strlen(*parser->word);
    bool found = length > 0 && g_ascii_strncasecmp(*parser->word, name, length) == 0;

    parser->word += found;
    return found;
}

/* tc prints a label before each probability of a loss model, and takes them without. */
static bool maybe_labelled(struct parser *parser, const char *label, double *probability)
{
    return take_keyword(parser, label) ? take_probability(parser, probability)
                                       : maybe_probability(parser, probability);
}

static bool take_delay(struct parser *parser)
{
    struct netem *netem = parser->netem;

    return take_time(parser, &netem->delay) &&
           (!at_number(parser) || take_time(parser, &netem->jitter)) &&
           maybe_probability(parser, &netem->delay_correlation);
}

static bool take_distribution(struct parser *parser)
{
    int index = text_index(*parser->word, netem_distribution_names);

    if (index < 0 && !has_value(parser))
        return false;
    if (index < 0)
        return fail(parser->error,
                    "srdlab does not model the distribution '%s'; 'distribution' takes uniform, "
                    "normal, pareto or paretonormal",
                    *parser->word);
    parser->word++;
    parser->netem->distribution = (enum netem_distribution)index;
    return true;
}

static bool take_state_loss(struct parser *parser)
{
    struct netem *netem = parser->netem;

    netem->loss_model = NETEM_LOSS_STATE;
    take_keyword(parser, "p13");
    if (!take_probability(parser, &netem->state.p13))
        return false;
    netem->state.p31 = 1 - netem->state.p13;
    netem->state.p23 = 1;
    return maybe_labelled(parser, "p31", &netem->state.p31) &&
           maybe_labelled(parser, "p32", &netem->state.p32) &&
           maybe_labelled(parser, "p23", &netem->state.p23) &&
           maybe_labelled(parser, "p14", &netem->state.p14);
}

static bool take_gilbert_loss(struct parser *parser)
{
    struct netem *netem = parser->netem;

    netem->loss_model = NETEM_LOSS_GILBERT_ELLIOTT;
    take_keyword(parser, "p");
    if (!take_probability(parser, &netem->gilbert.to_bad))
        return false;
    netem->gilbert.to_good = 1 - netem->gilbert.to_bad;
    netem->gilbert.loss_when_bad = 1;
    return maybe_labelled(parser, "r", &netem->gilbert.to_good) &&
           maybe_labelled(parser, "1-h", &netem->gilbert.loss_when_bad) &&
           maybe_labelled(parser, "1-k", &netem->gilbert.loss_when_good);
}

static bool has_loss(const struct netem *netem)
{
    return netem->loss_model != NETEM_LOSS_RANDOM || netem->loss.probability > 0;
}

static bool take_loss(struct parser *parser)
{
    if (has_loss(parser->netem))
        return fail(parser->error, "netem takes only one 'loss'");
    if (take_keyword(parser, "state"))
        return take_state_loss(parser);
    if (take_keyword(parser, "gemodel"))
        return take_gilbert_loss(parser);
    take_keyword(parser, "random");
    parser->netem->loss_model = NETEM_LOSS_RANDOM;
    return take_chance(parser, &parser->netem->loss);
}

/* A number of bytes after a rate, which may be negative, and which tc prints with a label. */
static bool maybe_bytes(struct parser *parser, const char *label, int64_t *bytes)
{
    bool is_labelled = take_keyword(parser, label);
    const char *word = *parser->word;
    bool is_negative = word && word[0] == '-' && g_ascii_isdigit(word[1]);
    uint64_t size;

    if (!is_labelled && !is_negative && !at_number(parser))
        return true;
    if (!has_value(parser))
        return false;
    if (!units_count(*parser->word++ + is_negative, UINT16_MAX, &size, NULL))
        return fail(parser->error, "'%s' is not a whole number from -%d to %d", word, UINT16_MAX,
                    UINT16_MAX);
    *bytes = is_negative ? -(int64_t)size : (int64_t)size;
    return true;
}

static bool take_rate(struct parser *parser)
{
    struct netem *netem = parser->netem;
    int64_t cell_size = 0;
    int64_t cell_overhead = 0; /* it has no effect without a cell size */

    if (!has_value(parser))
        return false;
    g_autofree char *word = take_plain_number(parser);

    if (g_str_has_suffix(word, "%"))
        return fail(parser->error, "srdlab does not model a 'rate' that is a share of a device's");
    if (!units_rate(word, &netem->rate, parser->error))
        return false;
    if (netem->rate > 0 && netem->rate < LEAST_RATE)
        return fail(parser->error, "netem's least 'rate' is 8bit");
    if (!maybe_bytes(parser, "packetoverhead", &netem->overhead) ||
        !maybe_bytes(parser, "cellsize", &cell_size) ||
        !maybe_bytes(parser, "celloverhead", &cell_overhead))
        return false;
    return cell_size == 0 || fail(parser->error, "srdlab does not model cell sizes in 'rate'");
}

/* Skips what comes before the options in `tc qdisc add dev eth0 root netem ...`, and in what tc
 * prints: `qdisc netem 8001: root refcnt 2 ...`. */
static void skip_qdisc(struct parser *parser)
{
    static const char *const alone[] = {"tc",      "qdisc", "add",   "change",
                                        "replace", "root",  "netem", NULL};
    static const char *const with_value[] = {"dev", "parent", "handle", "refcnt", NULL};

    if (!text_is(*parser->word, "tc") && !text_is(*parser->word, "qdisc"))
        return;
    while (*parser->word) {
        if (text_index(*parser->word, with_value) >= 0 && parser->word[1])
            parser->word += 2;
        else if (text_index(*parser->word, alone) >= 0 || g_str_has_suffix(*parser->word, ":"))
            parser->word++;
        else
            break;
    }
}

/* The order is tc's, which decides what an abbreviation means. */
static bool take_option(struct parser *parser)
{
    struct netem *netem = parser->netem;

    parser->option = *parser->word;
    if (take_name(parser, "limit"))
        return take_limit(parser);
    if (take_name(parser, "latency") || take_name(parser, "delay"))
        return take_delay(parser);
    if (take_name(parser, "loss") || take_name(parser, "drop"))
        return take_loss(parser);
    if (take_name(parser, "ecn"))
        return netem->marks_ecn = true;
    if (take_name(parser, "reorder"))
        return take_chance(parser, &netem->reorder);
    if (take_name(parser, "corrupt"))
        return take_chance(parser, &netem->corrupt);
    if (take_name(parser, "gap"))
        return take_count(parser, UINT32_MAX, &netem->gap);
    if (take_name(parser, "duplicate"))
        return take_chance(parser, &netem->duplicate);
    if (take_name(parser, "distribution"))
        return take_distribution(parser);
    if (take_name(parser, "rate"))
        return take_rate(parser);
    if (take_name(parser, "slot"))
        return fail(parser->error, "srdlab does not model netem's 'slot'");
    if (take_name(parser, "seed"))
        return take_count(parser, UINT64_MAX, &netem->seed);
    return fail(parser->error,
                "'%s' is not a netem option (limit, delay, distribution, loss, ecn, duplicate, "
                "corrupt, reorder, gap, rate, seed); a unit follows its number without a space",
                parser->option);
}

bool netem_parse(char *const *words, struct netem *netem, GError **error)
{
    struct parser parser = {.word = words, .netem = netem, .error = error};

    *netem = (struct netem){.limit = DEFAULT_LIMIT};
    if (!*words)
        return fail(error, "netem needs options, such as 'delay 200us loss 2%%'");
    skip_qdisc(&parser);
    while (*parser.word) {
        if (!take_option(&parser))
            return false;
    }
    if (netem->reorder.probability > 0 && netem->delay == 0)
        return fail(error, "'reorder' needs a 'delay'");
    if (netem->reorder.probability == 0 && netem->gap > 0)
        return fail(error, "'gap' needs a 'reorder' probability");
    if (netem->distribution != NETEM_UNIFORM && (netem->delay == 0 || netem->jitter == 0))
        return fail(error, "'distribution' needs a 'delay' with jitter");
    if (netem->marks_ecn && !has_loss(netem))
        return fail(error, "'ecn' needs a 'loss', which chooses the packets to mark");
    netem->gap = MAX(netem->gap, 1);
    netem->jitter = MIN(netem->jitter, LONGEST_JITTER);
    netem_write_for_tc(netem);
    return true;
}

bool netem_parse_text(const char *text, struct netem *netem, GError **error)
{
    g_auto(GStrv) words = text_words(text);

    return netem_parse(words, netem, error);
}
