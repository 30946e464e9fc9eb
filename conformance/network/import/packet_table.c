#include "packet_table.h"

#include "columns.h"
#include "common/text.h"

#include <string.h>

#define FAILED_FORMULA "^#([A-Z/0]+[!?]|N/A|NV|###+)$"

struct reader {
    struct columns columns;
    struct table rows;
    char decimal_mark;
    uint64_t unit;
    uint64_t lowest_number; /* in the column of sequence numbers */
    uint64_t last_number;   /* with the wraps of 16 bits so far */
    uint64_t packet_rows;
    uint64_t repeats;
    GArray *probes;
    bool has_whole_delay;
    /* The first number, such as 1,234, whose mark could be a decimal or a thousands separator. */
    char *ambiguous;
    unsigned ambiguous_line;
    /* Of a column such as `status`, in which 0 might mean success. */
    struct {
        uint64_t rows;        /* that have a 0 */
        uint64_t least_delay; /* above 0 in those rows, or NEVER */
        unsigned line;        /* of that delay */
    } zeros;
    uint64_t longest_delay; /* of a packet that arrived */
};

typedef bool row_fn(struct reader *reader, char **row, GError **error);

static const char *const yes_words[] = {"yes", "y", "true", "t", "x", "wahr", "vrai", NULL};
static const char *const no_words[] = {"no", "n", "false", "f", "falsch", "faux", NULL};
static const char *const lost_words[] = {
    "lost", "loss", "drop", "dropped", "timeout", "timed out", "timedout", "unreachable", NULL};
static const char *const arrived_words[] = {"ok",        "pass",    "success", "received",
                                            "delivered", "arrived", NULL};
static const char *const empty_words[] = {"",    "-",    "--",   "*",   "na",     "n/a",    "#n/a",
                                          "nan", "null", "none", "inf", "\u2013", "\u2014", NULL};

static const char *cell_of(const struct reader *reader, char **row, enum column column)
{
    return columns_cell(&reader->columns, row, column);
}

/* Its label is the first cell that is not empty, and ends as "Total:" or "Grand Total" do. */
static bool is_row_of_totals(char **row)
{
    static const char *const sums[] = {"total",      "totals",
                                       "subtotal",   "sum",
                                       "average",    "mean",
                                       "summe",      "gesamt",
                                       "ergebnis",   "gesamtergebnis",
                                       "mittelwert", "somme",
                                       "moyenne",    "g\u00e9n\u00e9ral",
                                       NULL};

    while (row[1] && !**row)
        row++;
    const char *space = strrchr(*row, ' ');
    const char *word = space ? space + 1 : *row;
    g_autofree char *bare = g_strndup(word, strcspn(word, ":"));

    return text_index(bare, sums) >= 0;
}

/* Recognises comments, Markdown fences, a spreadsheet's totals, and the header where it is repeated
 * because files were joined. */
static bool is_no_packet(const struct reader *reader, char **row)
{
    char **header = reader->columns.header;
    bool is_comment = row[0][0] == '#' && !g_regex_match_simple(FAILED_FORMULA, row[0], 0, 0);

    return is_comment || g_str_has_prefix(row[0], "```") || is_row_of_totals(row) ||
           g_strv_equal((const char *const *)row, (const char *const *)header);
}

static bool each_row(struct reader *reader, row_fn *take, GError **error)
{
    g_autoptr(GError) cause = NULL;
    guint width = g_strv_length(reader->columns.header);

    reader->rows = reader->columns.rows;
    reader->last_number = 0;
    for (bool is_first = true; !cause; is_first = false) {
        unsigned line = reader->rows.next_line;
        g_auto(GStrv) row = table_next_row(&reader->rows, &cause);
        guint cells = row ? g_strv_length(row) : 0;

        if (!row)
            break;
        while (cells > width && !*row[cells - 1])
            cells--;
        if (is_no_packet(reader, row))
            continue;
        if (cells > width)
            fail(&cause,
                 "the row has %u cells and the header %u; a decimal comma needs quotes, "
                 "or semicolons between the cells",
                 cells, width);
        else if (cells < width && reader->rows.separator == ' ')
            fail(&cause, "the row lacks a cell, and spaces do not tell which; write - for it");
        else if (width == 1 && !is_first && reader->rows.line > line)
            fail(&cause, "the empty line above may be a loss; write 'lost' there, or remove it");
        else
            take(reader, row, &cause);
    }
    return !cause || fail(error, "%s", cause->message);
}

/* Call it once for each row, in order. */
static bool read_sequence(struct reader *reader, char **row, uint64_t *number, GError **error)
{
    const uint64_t space = 1 << 16;
    const char *cell = cell_of(reader, row, COLUMN_SEQUENCE);
    double value = -1;
    const char *rest = table_number(cell, table_decimal_mark(cell), &value);

    *number = value >= 0 && value < 0x1p53 ? (uint64_t)value : NEVER;
    if (!rest || *rest || (double)*number != value)
        return fail(error, "'%s' is not a sequence number", cell);
    if (*number < space && *number + space / 2 < reader->last_number)
        *number += (reader->last_number - *number + space / 2) / space * space;
    reader->last_number = *number;
    return true;
}

/* The first pass finds the decimal mark and the lowest sequence number. */
static bool scan_row(struct reader *reader, char **row, GError **error)
{
    const char *delay = cell_of(reader, row, COLUMN_DELAY);
    uint64_t number;

    reader->has_whole_delay |= g_ascii_isdigit(*delay) && *delay != '0' && !strpbrk(delay, ".,");
    if (!reader->decimal_mark)
        reader->decimal_mark = table_decimal_mark(delay);
    if (!reader->ambiguous && table_is_ambiguous(delay)) {
        reader->ambiguous = g_strdup(delay);
        reader->ambiguous_line = reader->rows.line;
    }
    if (reader->columns.at[COLUMN_SEQUENCE] < 0)
        return true;
    if (!read_sequence(reader, row, &number, error))
        return false;
    reader->lowest_number = MIN(reader->lowest_number, number);
    return true;
}

/* Commas between cells go with decimal points, and semicolons with decimal commas. */
static bool choose_decimal_mark(struct reader *reader, GError **error)
{
    bool has_semicolons = reader->rows.separator == ';' && reader->columns.header[1];
    /* In a column that also has 900, 1.500 probably means 1500. */
    bool may_be_thousands = reader->has_whole_delay && !has_semicolons &&
                            (reader->rows.separator != ',' || !reader->columns.header[1]);

    if (reader->decimal_mark || !reader->ambiguous)
        return true;
    reader->decimal_mark = has_semicolons ? ',' : '.';
    reader->rows.line = reader->ambiguous_line;
    return (strchr(reader->ambiguous, reader->decimal_mark) && !may_be_thousands) ||
           fail(error,
                "'%s' may have decimals or thousands, and no other row tells; "
                "'srdlab trace --decimal point' or '--decimal comma' does",
                reader->ambiguous);
}

/* Leaves `arrived` alone if the cell is empty or the file has no such column. */
static bool read_flag(const struct reader *reader, char **row, enum column column, int *arrived,
                      GError **error)
{
    const char *cell = cell_of(reader, row, column);
    double number = -1;
    const char *rest = table_number(cell, strchr(cell, ',') ? ',' : '.', &number);
    bool is_number = rest && (!*rest || text_is(rest + (*rest == ' '), "%"));

    if (text_index(cell, lost_words) >= 0 || text_index(cell, arrived_words) >= 0)
        *arrived = text_index(cell, arrived_words) >= 0;
    else if (text_index(cell, yes_words) >= 0 || (is_number && number == (*rest ? 100 : 1)))
        *arrived = column == COLUMN_ARRIVED;
    else if (text_index(cell, no_words) >= 0 || (is_number && number == 0))
        *arrived = column == COLUMN_LOST;
    else if (text_index(cell, empty_words) < 0)
        return fail(error, "'%s' under '%s' is not yes or no; a row is one packet", cell,
                    reader->columns.header[reader->columns.at[column]]);
    return true;
}

/* Sets the delay to NEVER if the cell has none, which some tools write as -1. */
static bool read_delay(const struct reader *reader, const char *cell, uint64_t *delay,
                       GError **error)
{
    double number;
    const char *rest = table_number(cell, reader->decimal_mark, &number);

    *delay = NEVER;
    if (text_index(cell, empty_words) >= 0 || text_index(cell, lost_words) >= 0 ||
        (rest && number == -1))
        return true;
    while (rest && g_unichar_isspace(g_utf8_get_char(rest)))
        rest = g_utf8_next_char(rest);
    uint64_t unit = rest && *rest ? columns_unit(rest) : reader->unit;

    if (rest && !*rest && unit == 0)
        return fail(error,
                    "the delay '%s' has no unit; name the column like delay_ms, or use "
                    "'srdlab trace --unit ms'",
                    cell);
    if (!rest || unit == 0 || number < 0 || number * (double)unit > 3600.0 * (double)SECOND)
        return fail(error, "'%s' is not a delay of up to an hour%s", cell,
                    reader->decimal_mark == ',' ? ", with a decimal comma like the others" : "");
    *delay = units_round(number * (double)unit / (reader->columns.is_round_trip ? 2 : 1));
    return true;
}

static void note_zero_status(struct reader *reader, char **row)
{
    const char *cell = cell_of(reader, row, COLUMN_ARRIVED);
    double number = -1;
    uint64_t delay;

    if (!reader->columns.may_hold_codes || !table_number(cell, '.', &number) || number != 0)
        return;
    reader->zeros.rows++;
    if (read_delay(reader, cell_of(reader, row, COLUMN_DELAY), &delay, NULL) && delay > 0 &&
        delay < reader->zeros.least_delay) {
        reader->zeros.least_delay = delay;
        reader->zeros.line = reader->rows.line;
    }
}

/* A status of 0 is read as a loss, but it is success as an exit code or errno. A lost packet has no
 * delay, or has the timeout, which is longer than the delays of those that arrived. */
static bool check_zero_status(struct reader *reader, GError **error)
{
    bool has_delay = reader->zeros.least_delay != NEVER;
    bool is_timeout =
        reader->longest_delay > 0 && reader->zeros.least_delay > reader->longest_delay;

    if (has_delay ? is_timeout : reader->zeros.rows < reader->packet_rows)
        return true;
    if (has_delay)
        reader->rows.line = reader->zeros.line;
    return fail(error,
                "0 under '%s' may mean success or loss; rename the column to 'lost' if 0 is "
                "success, or to 'received' if it is a loss",
                reader->columns.header[reader->columns.at[COLUMN_ARRIVED]]);
}

static bool take_packet(struct reader *reader, char **row, GError **error)
{
    const int *at = reader->columns.at;
    uint64_t index = reader->probes->len;
    uint64_t delay = NEVER;
    int arrived = -1;

    if (!read_flag(reader, row, COLUMN_ARRIVED, &arrived, error) ||
        !read_flag(reader, row, COLUMN_LOST, &arrived, error) ||
        (arrived != 0 && !read_delay(reader, cell_of(reader, row, COLUMN_DELAY), &delay, error)))
        return false;
    if (at[COLUMN_SEQUENCE] >= 0 && read_sequence(reader, row, &index, NULL))
        index -= reader->lowest_number;
    if (arrived == 1 && at[COLUMN_DELAY] >= 0 && delay == NEVER)
        return fail(error, "the packet was not lost, but it has no delay%s",
                    reader->zeros.rows > 0 ? "; if 0 is success, rename the status to 'lost'" : "");
    if (arrived == 0)
        note_zero_status(reader, row);
    if (delay != NEVER)
        reader->longest_delay = MAX(reader->longest_delay, delay);
    if (arrived < 0)
        arrived = at[COLUMN_DELAY] >= 0 ? delay != NEVER : at[COLUMN_LOST] >= 0;
    struct probe *probe = probes_at(reader->probes, index, error);

    reader->packet_rows++;
    reader->repeats += probe && probe->arrived;
    if (probe && arrived)
        probe_arrive(probe, delay == NEVER ? 0 : delay);
    return probe != NULL;
}

static bool apply_options(struct reader *reader, const struct csv_options *options, GError **error)
{
    static const char *const marks[] = {"point", "comma", ".", ",", NULL};

    if (options->unit && !columns_unit(options->unit))
        return fail(error, "--unit takes ns, us, ms or s, not '%s'", options->unit);
    if (options->decimal && text_index(options->decimal, marks) < 0)
        return fail(error, "--decimal takes point or comma, not '%s'", options->decimal);
    reader->unit = options->unit ? columns_unit(options->unit) : 0;
    if (options->decimal)
        reader->decimal_mark = ".,"[text_index(options->decimal, marks) % 2];
    return true;
}

/* A few gaps are losses and a few repeats are duplicates. Many mean that the column does not number
 * the packets of one run. */
static bool check_numbers(const struct reader *reader, GError **error)
{
    const char *name = reader->columns.at[COLUMN_SEQUENCE] < 0
                           ? NULL
                           : reader->columns.header[reader->columns.at[COLUMN_SEQUENCE]];

    if (reader->probes->len == 0)
        return fail(error, "no row follows the header");
    if (name && reader->probes->len > 2 * reader->packet_rows + 2)
        return fail(error,
                    "'%s' skips more numbers than it has; if it does not count packets, rename it",
                    name);
    return reader->repeats <= reader->packet_rows / 4 ||
           fail(error,
                "'%s' repeats many numbers, as in several runs or to several hosts; keep one, or "
                "rename the column",
                name);
}

static bool read_sheet(struct reader *reader, const char *text, const struct csv_options *options,
                       GError **error)
{
    bool has_columns = columns_find(text, options->column, &reader->columns, error);

    reader->columns.is_round_trip |= options->round_trip;

    reader->rows = reader->columns.rows;
    if (reader->unit == 0)
        reader->unit = reader->columns.unit;
    return has_columns && each_row(reader, scan_row, error) && choose_decimal_mark(reader, error) &&
           each_row(reader, take_packet, error) && check_numbers(reader, error) &&
           check_zero_status(reader, error);
}

bool packet_table_read(const char *name, const char *text, const struct csv_options *options,
                       GArray *probes, GString *origin, GError **error)
{
    struct reader reader = {.lowest_number = NEVER, .zeros.least_delay = NEVER, .probes = probes};

    if (!apply_options(&reader, options, error))
        return false;
    bool was_read = read_sheet(&reader, text, options, error);

    if (!was_read)
        text_locate_error(name, reader.rows.line, error);
    g_string_append(origin, "From a table");
    if (reader.columns.at[COLUMN_DELAY] < 0)
        g_string_append(origin, " with no column of delays.");
    else
        g_string_append(origin, reader.columns.is_round_trip ? " of round trips, each halved."
                                                             : " of one-way delays.");
    g_strfreev(reader.columns.header);
    g_free(reader.ambiguous);
    return was_read;
}
