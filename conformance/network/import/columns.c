#include "columns.h"

#include "common/text.h"
#include "common/units.h"

#include <string.h>

enum {
    MAX_TITLE_ROWS = 50,
};

static const char *const *const names[COLUMN_END] = {
    [COLUMN_DELAY] =
        (const char *const[]){"delay", "latency", "owd", "rtt", "roundtrip", "trip", NULL},
    [COLUMN_LOST] = (const char *const[]){"lost", "loss", "drop", "dropped", "timeout", NULL},
    [COLUMN_ARRIVED] = (const char *const[]){"received", "arrived", "delivered", "success", "ok",
                                             "status", "result", "fate", NULL},
    [COLUMN_SEQUENCE] = (const char *const[]){"seq", "seqno", "seqnum", "sequence", NULL},
};

uint64_t columns_unit(const char *word)
{
    static const char *const spelt[] = {"nanoseconds", "microseconds", "milliseconds", "seconds",
                                        NULL};
    static const uint64_t sizes[] = {1, MICROSECOND, MILLISECOND, SECOND};
    g_autofree char *one = g_strconcat("1", word, NULL);
    int index = text_index(word, spelt);
    uint64_t size = 0;

    if (index >= 0)
        return sizes[index];
    return !strchr(G_CSET_DIGITS ".", *word) && units_time(one, 0, &size, NULL) ? size : 0;
}

/* Splits a column's name into words. "RTT (ms)", "rtt_ms" and "rttMs" all have two. It leaves out
 * what only looks like a unit, as in "s3", "server's", "to US" and "us-east-1". */
static char **words_of(const char *name)
{
    static const char *const no_unit =
        "(?i)['\u2019]s(?!\\pL)|(?<!\\pL)"
        "((s|ns|us)\\d|(to|from)[ _-]us(?!\\pL)|us[ _-]?(east|west|central|gov))";
    static GRegex *regex;

    if (!regex)
        regex = g_regex_new(no_unit, 0, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(regex, name, -1, 0, " ", 0, NULL);
    g_autoptr(GString) spaced = g_string_new(NULL);

    for (const char *cell = plain; *cell; cell++) {
        g_string_append_c(spaced, *cell);
        if (g_ascii_islower(cell[0]) && g_ascii_isupper(cell[1]))
            g_string_append_c(spaced, ' ');
    }
    return text_runs(spaced->str, g_unichar_isalpha);
}

static bool has_any(char **words, const char *const *wanted)
{
    while (*words && text_index(*words, wanted) < 0)
        words++;
    return *words != NULL;
}

static bool has_unit(char **words)
{
    while (*words && !columns_unit(*words))
        words++;
    return *words != NULL;
}

/* Returns 0 if there is none, or if there are different ones. */
static uint64_t unit_among(char **words)
{
    uint64_t unit = 0;

    for (; *words; words++) {
        uint64_t next = columns_unit(*words);

        if (unit && next && next != unit)
            return 0;
        unit = MAX(unit, next);
    }
    return unit;
}

/* Returns COLUMN_END for a column of no interest, like "delay variation" or "time received". */
static enum column meaning_of(const char *cell, const char *wanted)
{
    static const char *const others[] = {"jitter", "variation", "var", "std", "stddev", NULL};
    static const char *const not_flags[] = {"time", "timestamp", "at",         "bytes",
                                            "ts",   "total",     "cumulative", "count",
                                            "rate", "code",      NULL};
    g_auto(GStrv) words = words_of(cell);
    enum column column = COLUMN_DELAY;

    if (wanted && text_is(cell, wanted))
        return COLUMN_DELAY;
    if (g_ascii_isdigit(*cell))
        return COLUMN_END;
    for (column += wanted != NULL; column < COLUMN_END && !has_any(words, names[column]);)
        column++;
    if (column != COLUMN_DELAY && (has_any(words, not_flags) || has_unit(words)))
        return COLUMN_END;
    return has_any(words, others) ? COLUMN_END : column;
}

const char *columns_cell(const struct columns *columns, char **row, enum column column)
{
    int at = columns->at[column];

    return at >= 0 && (guint)at < g_strv_length(row) ? row[at] : "";
}

static bool is_number(const char *cell)
{
    double number;
    const char *rest = table_number(cell, table_decimal_mark(cell), &number);

    return rest && !strpbrk(rest, G_CSET_DIGITS);
}

/* Scores how much a row looks like the header. A title may mention delay too, but the row under a
 * header has a number, and as many cells as the header. */
static guint header_score(char **row, const char *wanted, struct table below)
{
    g_auto(GStrv) next = table_next_row(&below, NULL);
    guint width = next ? g_strv_length(next) : 0;
    guint known = 0;
    bool is_over_data = false;

    for (guint i = 0; row[i]; i++) {
        enum column column = meaning_of(row[i], wanted);

        known += column != COLUMN_END;
        is_over_data |= i < width && column != COLUMN_END && is_number(next[i]);
    }
    if (known == 0 || (known == 1 && row[0][0] == '#' && !row[1]))
        return 0;
    bool is_as_wide = width == g_strv_length(row);

    return 4 * known + 3 * is_over_data + 2 * is_as_wide + (row[1] && below.separator != ' ');
}

static bool find_header(const char *text, const char *wanted, struct columns *columns,
                        GError **error)
{
    guint best = 0;

    for (const char *separator = ";\t|, "; *separator; separator++) {
        struct table table = table_begin(text, *separator);

        for (unsigned i = 0; i < MAX_TITLE_ROWS; i++) {
            g_autoptr(GError) cause = NULL;
            g_auto(GStrv) row = table_next_row(&table, &cause);

            if (cause && cause->code == ERROR_UNSUPPORTED)
                return fail(error, "%s", cause->message);
            if (!row)
                break;
            guint score = header_score(row, wanted, table);

            if (score > best) {
                best = score;
                columns->rows = table;
                g_strfreev(columns->header);
                columns->header = g_steal_pointer(&row);
            }
        }
    }
    return true;
}

static bool assign(struct columns *columns, int index, const char *wanted, GError **error)
{
    static const char *const round_trips[] = {"rtt", "roundtrip", "trip", NULL};
    static const char *const neutral[] = {"status", "result", "fate", NULL};
    const char *cell = columns->header[index];
    enum column column = meaning_of(cell, wanted);
    g_auto(GStrv) words = words_of(cell);

    if (column == COLUMN_END)
        return true;
    if (columns->at[column] >= 0)
        return fail(error, "the columns '%s' and '%s' could both be meant; %s",
                    columns->header[columns->at[column]], cell,
                    column == COLUMN_DELAY ? "'srdlab trace --column NAME' chooses one"
                                           : "rename one");
    columns->at[column] = index;
    if (column == COLUMN_ARRIVED)
        columns->may_hold_codes = has_any(words, neutral);
    if (column == COLUMN_DELAY) {
        columns->unit = unit_among(words);
        columns->is_round_trip = has_any(words, round_trips);
    }
    return true;
}

/* Skips a second header row, if it has a unit for the delays or nothing but dashes. */
static void take_units_row(struct columns *columns)
{
    struct table below = columns->rows;
    g_auto(GStrv) row = table_next_row(&below, NULL);
    g_autofree char *joined = row ? g_strjoinv("", row) : NULL;

    if (!row || strpbrk(joined, G_CSET_DIGITS))
        return;
    g_auto(GStrv) words = words_of(columns_cell(columns, row, COLUMN_DELAY));

    if (unit_among(words))
        columns->unit = unit_among(words);
    if (unit_among(words) || (row[1] && strspn(joined, "-:") == strlen(joined)))
        columns->rows = below;
}

bool columns_find(const char *text, const char *wanted, struct columns *columns, GError **error)
{
    *columns = (struct columns){.rows.line = 1, .at = {-1, -1, -1, -1}};
    if (!find_header(text, wanted, columns, error))
        return false;
    for (int i = 0; columns->header && columns->header[i]; i++) {
        if (!assign(columns, i, wanted, error))
            return false;
    }
    if (columns->header)
        take_units_row(columns);
    if (wanted && columns->at[COLUMN_DELAY] < 0)
        return fail(error, "no column is named '%s'", wanted);
    return columns->at[COLUMN_DELAY] >= 0 || columns->at[COLUMN_LOST] >= 0 ||
           columns->at[COLUMN_ARRIVED] >= 0 ||
           fail(error,
                "not a trace, a capture or a ping log; nor a CSV file whose header, within the "
                "first %d rows, has a column such as delay_ms, rtt_us or lost ('srdlab trace "
                "--column' names another)",
                MAX_TITLE_ROWS);
}
