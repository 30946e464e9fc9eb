#include "run_options.h"

#include "common/text.h"

/* Text is declared as a file name, which GLib passes on byte for byte. */
/* clang-format off */
#define ARGUMENT_OF(type)                                   \
    _Generic((type)0, char *: G_OPTION_ARG_FILENAME,        \
                      char **: G_OPTION_ARG_FILENAME_ARRAY, \
                      gboolean: G_OPTION_ARG_NONE)
/* clang-format on */
#define OPTION_ROW(type, field, name, letter, uses, value, help) \
    {{name, letter, 0, ARGUMENT_OF(type), NULL, help, value},    \
     offsetof(struct run_options, field),                        \
     uses},

static const struct {
    GOptionEntry entry;
    size_t offset;
    unsigned uses;
} table[] = {RUN_OPTIONS(OPTION_ROW)};

GOptionEntry *run_options_entries(struct run_options *options, unsigned excluded)
{
    GOptionEntry *entries = g_new0(GOptionEntry, G_N_ELEMENTS(table) + 1);
    size_t count = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (table[i].uses & excluded)
            continue;
        entries[count] = table[i].entry;
        entries[count++].arg_data = (char *)options + table[i].offset;
    }
    return entries;
}

void run_options_describe(const struct run_options *options, GString *line)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        const GOptionEntry *entry = &table[i].entry;
        const void *field = (const char *)options + table[i].offset;

        if (!(table[i].uses & OPTION_AGAIN))
            continue;
        if (entry->arg == G_OPTION_ARG_FILENAME) {
            text_append_option(line, entry->long_name, *(char *const *)field);
        } else if (entry->arg == G_OPTION_ARG_FILENAME_ARRAY) {
            for (char **value = *(char **const *)field; value && *value; value++)
                text_append_option(line, entry->long_name, *value);
        } else if (*(const gboolean *)field) {
            g_string_append_printf(line, " --%s", entry->long_name);
        }
    }
}
