#include "units.h"

#include "text.h"

#include <string.h>

#define LONGEST_TIME (86400 * SECOND)
#define HIGHEST_RATE 1e15

struct unit {
    const char *name;
    double size;
};

uint64_t units_round(double value)
{
    return (uint64_t)(value + 0.5); /* NOLINT(bugprone-incorrect-roundings): never negative */
}

bool units_count(const char *word, uint64_t most, uint64_t *count, GError **error)
{
    bool hex = g_ascii_strncasecmp(word, "0x", 2) == 0;
    guint64 value;

    if (!g_ascii_string_to_unsigned(word + (hex ? 2 : 0), hex ? 16 : 10, 0, most, &value, NULL))
        return fail(error, "'%s' is not a whole number from 0 to %" G_GUINT64_FORMAT, word, most);
    *count = value;
    return true;
}

/* False unless the word is digits, perhaps with a point, and then one of the units. */
static bool quantity(const char *word, const struct unit *units, double *value)
{
    size_t length = strspn(word, G_CSET_DIGITS ".");
    g_autofree char *number = g_strndup(word, length);
    char *end;

    *value = g_ascii_strtod(number, &end);
    if (length == 0 || *end != '\0')
        return false;
    for (; units->name; units++) {
        if (text_is(word + length, units->name)) {
            *value *= units->size;
            return true;
        }
    }
    return false;
}

bool units_time(const char *word, uint64_t bare_unit, uint64_t *time, GError **error)
{
    const struct unit units[] = {
        {"ns", 1},
        {"us", 1e3},
        {"µs", 1e3},
        {"μs", 1e3},
        {"usec", 1e3},
        {"usecs", 1e3},
        {"ms", 1e6},
        {"msec", 1e6},
        {"msecs", 1e6},
        {"s", 1e9},
        {"sec", 1e9},
        {"secs", 1e9},
        {bare_unit ? "" : NULL, (double)bare_unit},
        {0},
    };
    double value = 0;

    if (strcmp(word, "0") != 0 && (!quantity(word, units, &value) || value > (double)LONGEST_TIME))
        return fail(error, "'%s' is not a time of up to a day, such as 200us, 1.5ms or 2s", word);
    *time = units_round(value);
    return true;
}

bool units_probability(const char *word, double *probability, GError **error)
{
    static const struct unit units[] = {{"%", 1}, {"", 1}, {0}};

    if (!quantity(word, units, probability) || *probability > 100)
        return fail(error, "'%s' is not a percentage from 0%% to 100%%, such as 2.5%%", word);
    *probability /= 100;
    return true;
}

bool units_rate(const char *word, uint64_t *rate, GError **error)
{
    static const struct unit units[] = {
        {"", 1},           {"bit", 1},        {"kbit", 1e3},     {"mbit", 1e6},
        {"gbit", 1e9},     {"tbit", 1e12},    {"kibit", 0x1p10}, {"mibit", 0x1p20},
        {"gibit", 0x1p30}, {"tibit", 0x1p40}, {"bps", 8},        {"kbps", 8e3},
        {"mbps", 8e6},     {"gbps", 8e9},     {"tbps", 8e12},    {"kibps", 0x1p13},
        {"mibps", 0x1p23}, {"gibps", 0x1p33}, {"tibps", 0x1p43}, {0},
    };
    double value;

    if (!quantity(word, units, &value) || value > HIGHEST_RATE)
        return fail(error, "'%s' is not a rate such as 100mbit or 10gbit", word);
    *rate = (uint64_t)value;
    return true;
}

static struct label show_time(uint64_t time, int digits)
{
    static const struct unit units[] = {{"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
    const struct unit *unit = units;
    struct label label;

    while (unit->size > 1 && (double)time < unit->size)
        unit++;
    double value = (double)time / unit->size;

    if (digits == 3 && value >= 999.5) /* where %g would bring an exponent */
        g_snprintf(label.text, sizeof label.text, "%.0f %s", value, unit->name);
    else
        g_snprintf(label.text, sizeof label.text, "%.*g %s", digits, value, unit->name);
    return label;
}

struct label units_show_time(uint64_t time)
{
    return show_time(time, 7);
}

struct label units_show_brief_time(uint64_t time)
{
    return show_time(time, 3);
}

static int by_value(const void *first, const void *second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;

    return (a > b) - (a < b);
}

double units_quantile(GArray *values, double share)
{
    double position = share * (values->len - 1);
    guint below = (guint)position;

    g_array_sort(values, by_value);
    double low = g_array_index(values, double, below);
    double high = g_array_index(values, double, MIN(below + 1, values->len - 1));

    return low + (high - low) * (position - below);
}

struct label units_show_brief_rate(double bits_per_second)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    struct label label;
    size_t prefix = 0;

    /* From here on, three digits would round up to 1,000. */
    for (; bits_per_second >= 999.5 && prefix + 1 < G_N_ELEMENTS(prefixes); prefix++)
        bits_per_second /= 1000;
    g_snprintf(label.text, sizeof label.text, "%.3g %sb/s", bits_per_second, prefixes[prefix]);
    return label;
}
