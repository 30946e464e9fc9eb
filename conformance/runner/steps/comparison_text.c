#include "comparison_text.h"

#include "quantity_text.h"

#include <inttypes.h>
#include <string.h>

enum {
    PERCENT = 100,
    MOST_DECIMALS = 4,
    LONGEST_SPELT_OUT = 3, /* operands; of a longer bound, only the sources are listed */
};

/* A comparison that has what the IUT did on its left, if either side has that. */
struct claim {
    struct script *script;
    const struct expression *left;
    enum comparison comparison;
    const struct expression *right;
    bool is_assumption;
};

/* One variable or member, times a constant. */
struct multiple {
    const struct operand *operand; /* NULL if the expression is of another form */
    uint64_t factor;
};

/* Counts of which one is a part of the other. V_PATH stands for every route. */
static const struct share {
    enum variable part;
    enum variable whole;
    const char *thing;
    const char *predicate;
} shares[] = {
    {V_RESENT, V_SENT, "data packet", "were retransmissions"},
    {V_SUCCEEDED, V_POSTED, "WR", "succeeded"},
    {V_FAILED, V_POSTED, "WR", "failed"},
    {V_DELIVERED, V_POSTED, "message", "were delivered"},
    {V_PATH, V_PACKETS, "packet", "took route"},
};

static bool is_variable(const struct operand *operand, enum variable variable)
{
    return operand && operand->kind == OPERAND_VARIABLE && MIN(operand->value, V_PATH) == variable;
}

static struct multiple multiple_of(const struct expression *expression)
{
    struct multiple multiple = {NULL, 1};

    for (unsigned i = 0; i < expression->count; i++) {
        const struct operand *operand = &expression->operands[i];

        if (operand->sign != (i == 0 ? '+' : '*'))
            return (struct multiple){NULL, 1};
        if (!quantity_is_given(operand) && !multiple.operand)
            multiple.operand = operand;
        else if (operand->kind != OPERAND_LITERAL || operand->is_time || operand->value == 0 ||
                 !g_uint64_checked_mul(&multiple.factor, multiple.factor, operand->value))
            return (struct multiple){NULL, 1};
    }
    return multiple;
}

static bool counts_first_transmissions(const struct expression *expression)
{
    const struct operand *operands = expression->operands;

    return expression->count == 2 && is_variable(&operands[0], V_SENT) && operands[0].sign == '+' &&
           is_variable(&operands[1], V_RESENT) && operands[1].sign == '-';
}

/* The first operand that the run decides, or NULL. */
static const struct operand *first_quantity(const struct expression *expression)
{
    for (unsigned i = 0; i < expression->count; i++) {
        if (!quantity_is_given(&expression->operands[i]))
            return &expression->operands[i];
    }
    return NULL;
}

static struct claim reversed(struct claim claim)
{
    static const enum comparison mirrored[] = {
        [EQUAL] = EQUAL,      [UNEQUAL] = UNEQUAL, [LESS] = GREATER,
        [AT_MOST] = AT_LEAST, [GREATER] = LESS,    [AT_LEAST] = AT_MOST,
    };

    return (struct claim){claim.script, claim.right, mirrored[claim.comparison], claim.left,
                          claim.is_assumption};
}

/* Shares */

static struct label percentage(double share, int decimals)
{
    struct label label;

    g_snprintf(label.text, sizeof label.text, "%.*f%%", decimals, share * PERCENT);
    return label;
}

/* So that rounding does not make a share look like another, such as its bound, none or all. */
static int decimals_to_tell(double share, double bound)
{
    for (int decimals = 0; decimals <= MOST_DECIMALS; decimals++) {
        if (strcmp(percentage(share, decimals).text, percentage(bound, decimals).text) != 0)
            return decimals;
    }
    return 0;
}

static void append_share_bound(GString *text, const struct claim *claim, struct label share,
                               struct label bound)
{
    enum comparison comparison = claim->comparison;

    g_string_append_printf(text, " (%s); ", share.text);
    if (claim->is_assumption)
        g_string_append_printf(text, "the test needs %s", wording_comparison(comparison));
    else if (comparison <= UNEQUAL || strcmp(share.text, bound.text) == 0)
        g_string_append_printf(text, "the share should be %s", wording_comparison(comparison));
    else
        g_string_append(text, comparison <= AT_MOST ? "the limit is " : "the minimum is ");
    g_string_append(text, bound.text);
}

static const struct share *share_of(const struct operand *part, const struct operand *whole)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
        if (is_variable(part, shares[i].part) && is_variable(whole, shares[i].whole))
            return &shares[i];
    }
    return NULL;
}

/* Gives false, and appends nothing, unless the claim is about a share. */
static bool append_share(GString *text, struct claim claim)
{
    struct multiple left = multiple_of(claim.left);
    struct multiple right = multiple_of(claim.right);
    const struct share *share = share_of(left.operand, right.operand);

    if (!left.operand || !share || (share->part == V_PATH && claim.script->scenario->topology))
        return false;
    uint64_t part = script_operand(claim.script, left.operand);
    uint64_t whole = script_operand(claim.script, right.operand);

    if (whole == 0 || part > whole)
        return false;
    double measured = (double)part / (double)whole;
    double bound = (double)right.factor / (double)left.factor;
    int decimals = MAX(decimals_to_tell(measured, bound),
                       MAX(decimals_to_tell(measured, 0), decimals_to_tell(measured, 1)));

    g_string_append_printf(text, "%s of %s %s", wording_count(part).text,
                           wording_counted(whole, share->thing).text, share->predicate);
    if (share->part == V_PATH)
        g_string_append_printf(text, " %" PRIu64, left.operand->value - V_PATH);
    append_share_bound(text, &claim, percentage(measured, decimals), percentage(bound, decimals));
    return true;
}

/* Any other comparison */

static void append_operand(GString *text, struct script *script, const struct operand *operand)
{
    struct label value = quantity_show(script, operand, script_operand(script, operand));

    if (quantity_is_given(operand)) {
        g_string_append(text, value.text);
        return;
    }
    quantity_append_noun(text, script, operand);
    g_string_append_printf(text, " (%s)", value.text);
}

static void append_arithmetic(GString *text, struct script *script,
                              const struct expression *expression)
{
    static const char signs[] = "+-*/";
    static const char *const words[] = {" plus ", " minus ", " times ", " divided by "};

    for (unsigned i = 0; i < expression->count; i++) {
        const struct operand *operand = &expression->operands[i];

        if (i > 0 || operand->sign == '-')
            g_string_append(text, words[strchr(signs, operand->sign) - signs] + (i == 0));
        append_operand(text, script, operand);
    }
}

/* Says where a bound comes from, unless the scenario simply gives it. */
static void append_origin(GString *text, const struct claim *claim, bool is_rescaled)
{
    const struct expression *bound = claim->right;
    const char *joint = ", which follows from ";

    if (!first_quantity(bound))
        return;
    if (!is_rescaled && bound->count <= LONGEST_SPELT_OUT) {
        g_string_append(text, ", which is ");
        if (bound->count == 1)
            quantity_append_noun(text, claim->script, bound->operands);
        else
            append_arithmetic(text, claim->script, bound);
        return;
    }
    for (unsigned i = 0; i < bound->count; i++) {
        if (quantity_is_given(&bound->operands[i]))
            continue;
        g_string_append(text, joint);
        append_operand(text, claim->script, &bound->operands[i]);
        joint = " and ";
    }
}

/* A value of the kind that the expression gives. */
static struct label show(struct script *script, const struct expression *expression, uint64_t value)
{
    const struct operand *first = first_quantity(expression);
    bool has_time = false;

    for (unsigned i = 0; i < expression->count; i++) {
        const struct operand *operand = &expression->operands[i];
        enum unit unit = quantity_unit(script, operand);

        /* A ratio or a difference of two like things is a plain number. */
        if (first && operand > first && unit == quantity_unit(script, first) &&
            (operand->sign == '/' || (operand->sign == '-' && unit >= UNIT_NUMBER)))
            return wording_count(value);
        has_time |= unit == UNIT_TIME;
    }
    if (first && !has_time)
        return quantity_show(script, first, value);
    return wording_value(script, has_time ? UNIT_TIME : UNIT_COUNT, value, NEVER);
}

/* The statistics hold only the number of failures. */
static void append_first_failure(GString *text, const struct script *script, uint64_t failures)
{
    const struct failed_wr *first = &script->first_failure;

    if (failures > 0 && first->status != STATUS_SUCCESS)
        g_string_append_printf(text, " (%sWR %" PRIu64 ", with status %s at %s)",
                               failures > 1 ? "the first was " : "", first->id,
                               wording_value(script, UNIT_STATUS, first->status, NEVER).text,
                               units_show_time(first->time).text);
}

/* `single` is the one quantity that the left side comes down to, or NULL. */
static void append_fact(GString *text, const struct claim *claim, const struct operand *single)
{
    struct script *script = claim->script;
    uint64_t value = script_evaluate(script, claim->left);

    if (single) {
        quantity_append_fact(text, script, single);
        if (is_variable(single, V_FAILED))
            append_first_failure(text, script, script_operand(script, single));
    } else if (counts_first_transmissions(claim->left)) {
        g_string_append_printf(text, "the IUT sent %s, not counting retransmissions",
                               wording_counted(value, "data packet").text);
    } else {
        if (first_quantity(claim->left))
            append_arithmetic(text, script, claim->left);
        else
            g_string_append(text, "a value that does not depend on the IUT");
        g_string_append_printf(text, " comes to %s", show(script, claim->left, value).text);
    }
}

static void append_count_bound(GString *text, const struct claim *claim, uint64_t bound)
{
    enum comparison comparison = claim->comparison;

    /* Of whole numbers, the nearest that passes says the most. */
    if (!first_quantity(claim->right) && comparison == LESS && bound > 0) {
        comparison = AT_MOST;
        bound--;
    } else if (!first_quantity(claim->right) && bound < UINT64_MAX &&
               (comparison == GREATER || (comparison == UNEQUAL && bound == 0))) {
        comparison = AT_LEAST;
        bound++;
    }
    if (bound == 0 && (comparison == EQUAL || comparison == AT_MOST)) {
        g_string_append(text, claim->is_assumption ? "; the test needs there to be none"
                                                   : "; there should be none");
        return;
    }
    if (!claim->is_assumption && (comparison == AT_MOST || comparison == AT_LEAST))
        g_string_append(text, comparison == AT_MOST ? "; the limit is " : "; the minimum is ");
    else
        g_string_append_printf(text, "; %s %s",
                               claim->is_assumption ? "the test needs" : "the number should be",
                               comparison == EQUAL ? "exactly " : wording_comparison(comparison));
    g_string_append(text, wording_count(bound).text);
}

/* "5 times this is at least 200" is told as "this is at least 40". */
static void append_measure(GString *text, const struct claim *claim)
{
    struct multiple left = multiple_of(claim->left);
    uint64_t bound = script_evaluate(claim->script, claim->right);
    bool has_remainder = bound % left.factor != 0;

    if (!left.operand || (has_remainder && claim->comparison <= UNEQUAL))
        left = (struct multiple){NULL, 1};
    else
        bound = bound / left.factor +
                (has_remainder && (claim->comparison == LESS || claim->comparison == AT_LEAST));
    append_fact(text, claim, left.operand);
    if (claim->comparison == UNEQUAL && left.factor == 1 && claim->right->count == 1 &&
        multiple_of(claim->right).operand) {
        g_string_append(text, claim->is_assumption ? "; the test needs that to differ from "
                                                   : "; that should differ from ");
        quantity_append_noun(text, claim->script, claim->right->operands);
        return;
    }
    if (left.operand ? quantity_is_count(left.operand) : counts_first_transmissions(claim->left))
        append_count_bound(text, claim, bound);
    else
        g_string_append_printf(
            text, "; %s %s%s", claim->is_assumption ? "the test needs it to be" : "it should be",
            wording_comparison(claim->comparison), show(claim->script, claim->left, bound).text);
    append_origin(text, claim, left.factor > 1);
}

void comparison_append_failure(GString *text, struct script *script)
{
    const struct statement *step = script->step;
    struct claim claim = {script, step->left, step->comparison, step->right,
                          step->verb == DO_ASSUME};
    uint64_t marked_at = script->testbed->recorder->statistics.marked_at;

    if (!first_quantity(claim.left) ||
        (!expression_has_counts(claim.left) && expression_has_counts(claim.right)))
        claim = first_quantity(claim.right) ? reversed(claim) : claim;
    if (marked_at > 0 && expression_has_counts(claim.left))
        g_string_append_printf(text, "from %s on, ", units_show_time(marked_at).text);
    if (!append_share(text, claim) && !append_share(text, reversed(claim)))
        append_measure(text, &claim);
}
