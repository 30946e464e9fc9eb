/* A comparison of reports as text for people. */
#include "comparison.h"

#include <string.h>

enum {
    /* A longer name pushes only its own row to the right. */
    WIDEST_NAME = 60,
    CELL_WIDTH = sizeof "unsupported" - 1,
};

static void print_column(FILE *terminal, const char *label, const struct comparison_column *column)
{
    (void)fprintf(terminal, "%s: %s\n  %s\n  %s\n", label, column->path, column->sentence,
                  column->settings);
    if (column->cut)
        (void)fprintf(terminal, "  %s\n", column->cut);
}

static void print_outcome(FILE *terminal, const struct comparison_cell *cell)
{
    (void)fputs(comparison_verdict(cell), terminal);
    if (cell->broken && *cell->broken)
        (void)fprintf(terminal, " (%s)", cell->broken);
}

static void print_change(FILE *terminal, const struct comparison_row *row, enum change change)
{
    const struct comparison_cell *after = &row->cells[1];

    (void)fprintf(terminal, "%-8s%s: ", change_names[change], row->name);
    print_outcome(terminal, &row->cells[0]);
    (void)fputs(" -> ", terminal);
    print_outcome(terminal, after);
    (void)fputc('\n', terminal);
    if (after->message && *after->message)
        (void)fprintf(terminal, "    | %s\n", after->message);
}

void comparison_print_changes(FILE *terminal, const struct comparison *comparison)
{
    unsigned counts[CHANGES] = {0};

    print_column(terminal, "old", &comparison->columns[0]);
    print_column(terminal, "new", &comparison->columns[1]);
    (void)fputc('\n', terminal);
    for (enum change change = CHANGE_WORSE; change < CHANGES; change++) {
        for (guint i = 0; i < comparison->rows->len; i++) {
            if (comparison_change(comparison->rows->pdata[i]) != change)
                continue;
            counts[change]++;
            if (change != CHANGE_NONE)
                print_change(terminal, comparison->rows->pdata[i], change);
        }
    }
    for (enum change change = CHANGE_WORSE; change < CHANGES; change++)
        (void)fprintf(terminal, "%u %s%s", counts[change], change_names[change],
                      change + 1 < CHANGES ? ", " : "\n");
}

static int name_width(const struct comparison *comparison)
{
    glong widest = (glong)strlen("test");

    for (guint i = 0; i < comparison->rows->len; i++) {
        const struct comparison_row *row = comparison->rows->pdata[i];

        widest = MAX(widest, g_utf8_strlen(row->name, -1));
    }
    return (int)MIN(widest, WIDEST_NAME);
}

/* The last column has no padding. */
static int cell_width(const struct comparison *comparison, size_t column)
{
    return column + 1 < comparison->width ? CELL_WIDTH : 0;
}

void comparison_print_matrix(FILE *terminal, const struct comparison *comparison)
{
    int width = name_width(comparison);

    for (size_t column = 0; column < comparison->width; column++) {
        g_autofree char *number = g_strdup_printf("%zu", column + 1);

        print_column(terminal, number, &comparison->columns[column]);
    }
    (void)fprintf(terminal, "\n%-*s", width, "test");
    for (size_t column = 0; column < comparison->width; column++)
        (void)fprintf(terminal, "  %-*zu", cell_width(comparison, column), column + 1);
    for (guint i = 0; i < comparison->rows->len; i++) {
        const struct comparison_row *row = comparison->rows->pdata[i];
        glong padding = width - g_utf8_strlen(row->name, -1);

        (void)fprintf(terminal, "\n%s%*s", row->name, (int)MAX(padding, 0), "");
        for (size_t column = 0; column < comparison->width; column++)
            (void)fprintf(terminal, "  %-*s", cell_width(comparison, column),
                          comparison_verdict(&row->cells[column]));
    }
    (void)fputc('\n', terminal);
}
