#include "table.h"

#include "quoted_cell.h"

#include <string.h>

/* The thousands separators other than the point and the comma. */
static const char *const group_separators[] = {" ",      "'",      "_",     "\u00A0",
                                               "\u202F", "\u2009", "\u2019"};

struct table table_begin(const char *text, char separator)
{
    return (struct table){text, strchr(text, '\0'), separator, 0, 1};
}

static bool is_blank(gunichar character)
{
    return g_unichar_isspace(character) || g_unichar_iszerowidth(character);
}

static char *trimmed(const GString *cell)
{
    const char *start = cell->str;
    const char *end = start + cell->len;

    while (start < end && is_blank(g_utf8_get_char(start)))
        start = g_utf8_next_char(start);
    while (end > start && is_blank(g_utf8_get_char(g_utf8_prev_char(end))))
        end = g_utf8_prev_char(end);
    return g_strndup(start, (size_t)(end - start));
}

static bool is_separator(const struct table *table, char character)
{
    return character == table->separator || (table->separator == ' ' && character == '\t');
}

/* Returns false if a quote is not closed within the longest row. libcsv is not given whole rows,
 * because it cannot split at runs of white space, nor take text after a closing quote: "1.5" ms. */
static bool read_cell(struct table *table, const char *row, GString *cell, bool *is_quoted)
{
    const char *at = table->at + strspn(table->at, table->separator == '\t' ? " " : " \t");
    const ptrdiff_t longest = TABLE_MAX_ROW + 2; /* with both quotes */

    *is_quoted = *at == '"';
    if (*is_quoted)
        at = quoted_cell_read(at, (size_t)MIN(table->end - at, longest + 1), cell);
    if (!at || (cell->len > 0 && at - row > longest))
        return false;
    for (const char *inside = cell->str; *inside; inside++)
        table->next_line += *inside == '\n';
    for (; *at && *at != '\n' && !is_separator(table, *at); at++)
        g_string_append_c(cell, *at);
    table->at = table->separator == ' ' ? at + strspn(at, " \t") - (is_separator(table, *at)) : at;
    return true;
}

/* A lone "" is a row, as pandas writes a missing value, and a line of separators is none. */
static char **read_row(struct table *table, bool *has_content, GError **error)
{
    g_autoptr(GStrvBuilder) row = g_strv_builder_new();
    const char *start = table->at;
    bool is_quoted = false;
    unsigned cells = 0;

    table->line = table->next_line;
    do {
        g_autoptr(GString) cell = g_string_new(NULL);

        table->at += cells++ > 0;
        if (!read_cell(table, start, cell, &is_quoted)) {
            quoted_cell_fail(error, TABLE_MAX_ROW);
            return NULL;
        }
        g_autofree char *text = trimmed(cell);

        *has_content |= *text != '\0';
        g_strv_builder_add(row, text);
    } while (is_separator(table, *table->at));
    *has_content |= cells == 1 && is_quoted;
    table->at += *table->at == '\n';
    table->next_line++;
    return g_strv_builder_end(row);
}

char **table_next_row(struct table *table, GError **error)
{
    while (*table->at) {
        bool has_content = false;
        g_auto(GStrv) row = read_row(table, &has_content, error);

        if (!row || has_content)
            return g_steal_pointer(&row);
    }
    return NULL;
}

static size_t group_separator_length(const char *at)
{
    for (size_t i = 0; i < G_N_ELEMENTS(group_separators); i++) {
        size_t length = strlen(group_separators[i]);

        if (strncmp(at, group_separators[i], length) == 0 &&
            strspn(at + length, G_CSET_DIGITS) == 3)
            return length;
    }
    return 0;
}

/* Copies a number's sign, digits, points and commas, and returns what follows them. */
static const char *read_numeral(const char *cell, GString *numeral)
{
    cell += *cell == '\''; /* how a spreadsheet marks text */
    if (*cell == '-' || *cell == '+')
        g_string_append_c(numeral, *cell++);
    for (; g_ascii_isdigit(*cell) || *cell == '.' || *cell == ',';
         cell += group_separator_length(cell))
        g_string_append_c(numeral, *cell++);
    return cell;
}

static bool could_group_thousands(const char *numeral, const char *mark)
{
    const char *digits = numeral + strspn(numeral, "+-");

    return strspn(mark + 1, G_CSET_DIGITS) == 3 && *digits != '0' && mark > digits &&
           strspn(digits, G_CSET_DIGITS) <= 3;
}

char table_decimal_mark(const char *cell)
{
    g_autoptr(GString) numeral = g_string_new(NULL);
    bool has_exponent = g_ascii_tolower(*read_numeral(cell, numeral)) == 'e';
    const char *first = strpbrk(numeral->str, ".,");
    const char *last = first;

    if (!first)
        return 0;
    while (strpbrk(last + 1, ".,"))
        last = strpbrk(last + 1, ".,");
    if (last != first && *last == *first)
        return *last == '.' ? ',' : '.';
    if (last == first && !has_exponent && could_group_thousands(numeral->str, last))
        return 0;
    return *last;
}

bool table_is_ambiguous(const char *cell)
{
    g_autoptr(GString) numeral = g_string_new(NULL);

    read_numeral(cell, numeral);
    return strpbrk(numeral->str, ".,") && !table_decimal_mark(cell);
}

const char *table_number(const char *cell, char decimal_mark, double *number)
{
    g_autoptr(GString) numeral = g_string_new(NULL);
    g_autoptr(GString) plain = g_string_new(NULL);
    const char *rest = read_numeral(cell, numeral);
    char *end;

    for (const char *at = numeral->str; *at; at++) {
        if (*at == decimal_mark)
            g_string_append_c(plain, '.');
        else if (*at != '.' && *at != ',')
            g_string_append_c(plain, *at);
        else if (!could_group_thousands(numeral->str, at) || strchr(plain->str, '.'))
            return NULL;
    }
    size_t length = plain->len;

    if (!strpbrk(plain->str, G_CSET_DIGITS))
        return NULL;
    if (g_ascii_tolower(*rest) == 'e')
        g_string_append(plain, rest);
    *number = g_ascii_strtod(plain->str, &end);
    return end < plain->str + length ? NULL : rest + (end - plain->str - (ptrdiff_t)length);
}
