#include "packet_table.h"

#include "columns.h"
#include "common/text.h"

#include <string.h>

#define FAILED_FORMULA "^#([A-Z/0]+[!?]|N/A|NV|###+)$"

struct sheet {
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
    /* While the decimal mark is in doubt. */
    char *doubtful;
    unsigned doubtful_line;
};

typedef bool row_fn(struct sheet *sheet, char **row, GError **error);

static const char *const for_yes[] = {"yes", "y", "true", "t", "x", "wahr", "vrai", NULL};
static const char *const for_no[] = {"no", "n", "false", "f", "falsch", "faux", NULL};
static const char *const for_lost[] = {"lost",      "loss",     "drop",        "dropped", "timeout",
                                       "timed out", "timedout", "unreachable", NULL};
static const char *const for_arrived[] = {"ok",        "pass",    "success", "received",
                                          "delivered", "arrived", NULL};
static const char *const for_nothing[] = {"",    "-",    "--",   "*",   "na",     "n/a",    "#n/a",
                                          "nan", "null", "none", "inf", "\u2013", "\u2014", NULL};

static const char *cell_of(const struct sheet *sheet, char **row, enum column column)
{
    return columns_cell(&sheet->columns, row, column);
}

/* Comments, fences, the header again where files were joined, and a spreadsheet's own sums. */
static bool is_no_packet(const struct sheet *sheet, char **row)
{
    static const char *const sums[] = {"total", "totals", "sum", "average", "mean", NULL};
    char **header = sheet->columns.header;

    bool is_comment = row[0][0] == '#' && !g_regex_match_simple(FAILED_FORMULA, row[0], 0, 0);

    return is_comment || g_str_has_prefix(row[0], "```") || text_index(row[0], sums) >= 0 ||
           g_strv_equal((const char *const *)row, (const char *const *)header);
}

static bool each_row(struct sheet *sheet, row_fn *take, GError **error)
{
    g_autoptr(GError) cause = NULL;
    guint width = g_strv_length(sheet->columns.header);

    sheet->rows = sheet->columns.rows;
    sheet->last_number = 0;
    for (bool is_first = true; !cause; is_first = false) {
        unsigned line = sheet->rows.next_line;
        g_auto(GStrv) row = table_next_row(&sheet->rows, &cause);
        guint cells = row ? g_strv_length(row) : 0;

        if (!row)
            break;
        while (cells > width && !*row[cells - 1])
            cells--;
        if (is_no_packet(sheet, row))
            continue;
        if (cells > width)
            fail(&cause,
                 "the row has %u cells and the header %u; a decimal comma needs quotes, "
                 "or semicolons between the cells",
                 cells, width);
        else if (cells < width && sheet->rows.separator == ' ')
            fail(&cause, "the row lacks a cell, and spaces do not tell which; write - for it");
        else if (width == 1 && !is_first && sheet->rows.line > line)
            fail(&cause, "the empty line above may be a loss; write 'lost' there, or remove it");
        else
            take(sheet, row, &cause);
    }
    return !cause || fail(error, "%s", cause->message);
}

/* Call it once for each row, in order. */
static bool read_sequence(struct sheet *sheet, char **row, uint64_t *number, GError **error)
{
    const uint64_t space = 1 << 16;
    const char *cell = cell_of(sheet, row, COLUMN_SEQUENCE);
    double value = -1;
    const char *rest = table_number(cell, table_decimal_mark(cell), &value);

    *number = value >= 0 && value < 0x1p53 ? (uint64_t)value : NEVER;
    if (!rest || *rest || (double)*number != value)
        return fail(error, "'%s' is not a sequence number", cell);
    if (*number < space && *number + space / 2 < sheet->last_number)
        *number += (sheet->last_number - *number + space / 2) / space * space;
    sheet->last_number = *number;
    return true;
}

/* What only the whole file can tell. */
static bool survey(struct sheet *sheet, char **row, GError **error)
{
    const char *delay = cell_of(sheet, row, COLUMN_DELAY);
    uint64_t number;

    sheet->has_whole_delay |= g_ascii_isdigit(*delay) && *delay != '0' && !strpbrk(delay, ".,");
    if (!sheet->decimal_mark)
        sheet->decimal_mark = table_decimal_mark(delay);
    if (!sheet->doubtful && table_is_ambiguous(delay)) {
        sheet->doubtful = g_strdup(delay);
        sheet->doubtful_line = sheet->rows.line;
    }
    if (sheet->columns.at[COLUMN_SEQUENCE] < 0)
        return true;
    if (!read_sequence(sheet, row, &number, error))
        return false;
    sheet->lowest_number = MIN(sheet->lowest_number, number);
    return true;
}

/* Commas between cells go with decimal points, and semicolons with decimal commas. */
static bool settle_decimal_mark(struct sheet *sheet, GError **error)
{
    bool has_semicolons = sheet->rows.separator == ';' && sheet->columns.header[1];
    /* Beside 900, 1.500 is likely the larger. */
    bool may_be_thousands = sheet->has_whole_delay && !has_semicolons &&
                            (sheet->rows.separator != ',' || !sheet->columns.header[1]);

    if (sheet->decimal_mark || !sheet->doubtful)
        return true;
    sheet->decimal_mark = has_semicolons ? ',' : '.';
    sheet->rows.line = sheet->doubtful_line;
    return (strchr(sheet->doubtful, sheet->decimal_mark) && !may_be_thousands) ||
           fail(error,
                "'%s' may have decimals or thousands, and no other row tells; "
                "'srdlab trace --decimal point' or '--decimal comma' does",
                sheet->doubtful);
}

/* Leaves `arrived` alone if the cell is empty or the file has no such column. */
static bool read_flag(const struct sheet *sheet, char **row, enum column column, int *arrived,
                      GError **error)
{
    const char *cell = cell_of(sheet, row, column);
    double number = -1;
    const char *rest = table_number(cell, strchr(cell, ',') ? ',' : '.', &number);
    bool is_number = rest && (!*rest || text_is(rest + (*rest == ' '), "%"));

    if (text_index(cell, for_lost) >= 0 || text_index(cell, for_arrived) >= 0)
        *arrived = text_index(cell, for_arrived) >= 0;
    else if (text_index(cell, for_yes) >= 0 || (is_number && number == (*rest ? 100 : 1)))
        *arrived = column == COLUMN_ARRIVED;
    else if (text_index(cell, for_no) >= 0 || (is_number && number == 0))
        *arrived = column == COLUMN_LOST;
    else if (text_index(cell, for_nothing) < 0)
        return fail(error, "'%s' under '%s' is not yes or no; a row is one packet", cell,
                    sheet->columns.header[sheet->columns.at[column]]);
    return true;
}

/* NEVER if there is none, as tools also write with -1. */
static bool read_delay(const struct sheet *sheet, const char *cell, uint64_t *delay, GError **error)
{
    double number;
    const char *rest = table_number(cell, sheet->decimal_mark, &number);

    *delay = NEVER;
    if (text_index(cell, for_nothing) >= 0 || text_index(cell, for_lost) >= 0 ||
        (rest && number == -1))
        return true;
    while (rest && g_unichar_isspace(g_utf8_get_char(rest)))
        rest = g_utf8_next_char(rest);
    uint64_t unit = rest && *rest ? columns_unit(rest) : sheet->unit;

    if (rest && !*rest && unit == 0)
        return fail(error,
                    "the delay '%s' has no unit; name the column like delay_ms, or use "
                    "'srdlab trace --unit ms'",
                    cell);
    if (!rest || unit == 0 || number < 0 || number * (double)unit > 3600.0 * (double)SECOND)
        return fail(error, "'%s' is not a delay of up to an hour%s", cell,
                    sheet->decimal_mark == ',' ? ", with a decimal comma like the others" : "");
    *delay = units_round(number * (double)unit / (sheet->columns.is_round_trip ? 2 : 1));
    return true;
}

static bool take_packet(struct sheet *sheet, char **row, GError **error)
{
    const int *at = sheet->columns.at;
    uint64_t index = sheet->probes->len;
    uint64_t delay = NEVER;
    int arrived = -1;

    if (!read_flag(sheet, row, COLUMN_ARRIVED, &arrived, error) ||
        !read_flag(sheet, row, COLUMN_LOST, &arrived, error) ||
        (arrived != 0 && !read_delay(sheet, cell_of(sheet, row, COLUMN_DELAY), &delay, error)))
        return false;
    if (at[COLUMN_SEQUENCE] >= 0 && read_sequence(sheet, row, &index, NULL))
        index -= sheet->lowest_number;
    if (arrived == 1 && at[COLUMN_DELAY] >= 0 && delay == NEVER)
        return fail(error, "the packet was not lost, but it has no delay");
    if (arrived < 0)
        arrived = at[COLUMN_DELAY] >= 0 ? delay != NEVER : at[COLUMN_LOST] >= 0;
    struct probe *probe = probes_at(sheet->probes, index, error);

    sheet->packet_rows++;
    sheet->repeats += probe && probe->arrived;
    if (probe && arrived)
        probe_arrive(probe, delay == NEVER ? 0 : delay);
    return probe != NULL;
}

static bool apply_options(struct sheet *sheet, const struct csv_options *options, GError **error)
{
    static const char *const marks[] = {"point", "comma", ".", ",", NULL};

    if (options->unit && !columns_unit(options->unit))
        return fail(error, "--unit takes ns, us, ms or s, not '%s'", options->unit);
    if (options->decimal && text_index(options->decimal, marks) < 0)
        return fail(error, "--decimal takes point or comma, not '%s'", options->decimal);
    sheet->unit = options->unit ? columns_unit(options->unit) : 0;
    if (options->decimal)
        sheet->decimal_mark = ".,"[text_index(options->decimal, marks) % 2];
    return true;
}

/* Some gaps are losses, and some repeats duplicates. */
static bool check_numbers(const struct sheet *sheet, GError **error)
{
    const char *name = sheet->columns.at[COLUMN_SEQUENCE] < 0
                           ? NULL
                           : sheet->columns.header[sheet->columns.at[COLUMN_SEQUENCE]];

    if (sheet->probes->len == 0)
        return fail(error, "no row follows the header");
    if (name && sheet->probes->len > 2 * sheet->packet_rows + 2)
        return fail(error,
                    "'%s' skips more numbers than it has; if it does not count packets, rename it",
                    name);
    return sheet->repeats <= sheet->packet_rows / 4 ||
           fail(error,
                "'%s' repeats many numbers, as in several runs or to several hosts; keep one, or "
                "rename the column",
                name);
}

static bool read_sheet(struct sheet *sheet, const char *text, const struct csv_options *options,
                       GError **error)
{
    bool has_columns = columns_find(text, options->column, &sheet->columns, error);

    sheet->columns.is_round_trip |= options->round_trip;

    sheet->rows = sheet->columns.rows;
    if (sheet->unit == 0)
        sheet->unit = sheet->columns.unit;
    return has_columns && each_row(sheet, survey, error) && settle_decimal_mark(sheet, error) &&
           each_row(sheet, take_packet, error) && check_numbers(sheet, error);
}

bool packet_table_read(const char *name, const char *text, const struct csv_options *options,
                       GArray *probes, GString *origin, GError **error)
{
    struct sheet sheet = {.lowest_number = NEVER, .probes = probes};

    if (!apply_options(&sheet, options, error))
        return false;
    bool was_read = read_sheet(&sheet, text, options, error);

    if (!was_read)
        text_locate_error(name, sheet.rows.line, error);
    g_string_append(origin, "From a table");
    if (sheet.columns.at[COLUMN_DELAY] < 0)
        g_string_append(origin, " with no column of delays.");
    else
        g_string_append(origin, sheet.columns.is_round_trip ? " of round trips, each halved."
                                                            : " of one-way delays.");
    g_strfreev(sheet.columns.header);
    g_free(sheet.doubtful);
    return was_read;
}
