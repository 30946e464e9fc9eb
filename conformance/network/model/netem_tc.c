#include "netem_tc.h"

#include <inttypes.h>

/* A few steps of the kernel's 32-bit probabilities. */
#define MARGIN 1e-9

/* Since iproute2 6.9 a bare time is in nanoseconds. Before, there was nothing below 1 us. */
static void write_time(GString *text, uint64_t time)
{
    g_string_append_printf(text, " %" PRIu64 "us", (time + MICROSECOND - 1) / MICROSECOND);
}

static void write_percentages(GString *text, const char *option, const double *values, size_t count)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append(text, option);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, " %s%%",
                               g_ascii_formatd(number, sizeof number, "%.11g", values[i] * 100));
}

static void write_chance(GString *text, const char *option, struct netem_chance chance)
{
    if (chance.probability > 0)
        write_percentages(text, option, (double[]){chance.probability, chance.correlation},
                          chance.correlation > 0 ? 2 : 1);
}

/* The kernel adds the probabilities of a state's two transitions in 32 bits, where even 50% and 50%
 * wrap to 0. So the second is kept just below what the first leaves. */
static double cap_second_transition(double wanted, double first)
{
    return first > 0 ? MIN(wanted, MAX(1 - first - MARGIN, 0)) : wanted;
}

static void write_loss(GString *text, const struct netem *netem)
{
    const double state[] = {cap_second_transition(netem->state.p13, netem->state.p14),
                            cap_second_transition(netem->state.p31, netem->state.p32),
                            netem->state.p32, netem->state.p23, netem->state.p14};
    const double gilbert[] = {netem->gilbert.to_bad, netem->gilbert.to_good,
                              netem->gilbert.loss_when_bad, netem->gilbert.loss_when_good};

    if (netem->loss_model == NETEM_LOSS_STATE)
        write_percentages(text, " loss state", state, G_N_ELEMENTS(state));
    else if (netem->loss_model == NETEM_LOSS_GILBERT_ELLIOTT)
        write_percentages(text, " loss gemodel", gilbert, G_N_ELEMENTS(gilbert));
    else
        write_chance(text, " loss", netem->loss);
}

void netem_write_for_tc(struct netem *netem)
{
    g_autoptr(GString) text = g_string_new(NULL);
    /* tc passes that of `duplicate` to the kernel only along with another, even one of 0%. */
    bool needs_correlation = netem->duplicate.correlation > 0;

    g_string_printf(text, "limit %" PRIu64 " delay", netem->limit);
    write_time(text, netem->delay);
    if (netem->jitter > 0 || needs_correlation) {
        write_time(text, netem->jitter);
        write_percentages(text, "", &netem->delay_correlation,
                          netem->delay_correlation > 0 || needs_correlation);
    }
    if (netem->distribution != NETEM_UNIFORM)
        g_string_append_printf(text, " distribution %s",
                               netem_distribution_names[netem->distribution]);
    write_loss(text, netem);
    if (netem->marks_ecn)
        g_string_append(text, " ecn");
    write_chance(text, " duplicate", netem->duplicate);
    write_chance(text, " corrupt", netem->corrupt);
    write_chance(text, " reorder", netem->reorder);
    if (netem->gap > 1)
        g_string_append_printf(text, " gap %" PRIu64, netem->gap);
    if (netem->rate > 0)
        g_string_append_printf(text, " rate %" PRIu64 "bit %" PRId64, netem->rate, netem->overhead);
    g_strlcpy(netem->for_tc, text->str, sizeof netem->for_tc);
}
