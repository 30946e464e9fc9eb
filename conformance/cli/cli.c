/* What the commands share: parsing their options, and warning the user. */
#include "cli.h"

#include <stdio.h>
#include <string.h>

/* The option with that long name or, if the name is NULL, with that letter. NULL if there is none.
 */
static const GOptionEntry *find_option(const GOptionEntry *const *tables, const char *name,
                                       char letter)
{
    for (; *tables; tables++) {
        for (const GOptionEntry *entry = *tables; entry->long_name; entry++) {
            if (name ? strcmp(name, entry->long_name) == 0 : letter == entry->short_name)
                return entry;
        }
    }
    return NULL;
}

static bool takes_value(const GOptionEntry *entry)
{
    return entry && entry->arg != G_OPTION_ARG_NONE;
}

/* Whether each letter is a short option without a value. True of no letters. */
static bool are_flags(const GOptionEntry *const *tables, const char *letters)
{
    for (; *letters; letters++) {
        const GOptionEntry *entry = find_option(tables, NULL, *letters);

        if (!entry || takes_value(entry))
            return false;
    }
    return true;
}

/* NULL unless the word has an option that takes a value. Otherwise the value that is attached to a
 * short option, or "" if the value is the next word. In "-jv 4" it is the next word, as in 1.0.0.
 */
static const char *attached_value(const GOptionEntry *const *tables, const char *word)
{
    if (g_str_has_prefix(word, "--"))
        return takes_value(find_option(tables, word + 2, 0)) ? "" : NULL;
    for (const char *letter = word + 1; *word == '-' && *letter; letter++) {
        const GOptionEntry *entry = find_option(tables, NULL, *letter);

        if (!entry)
            return NULL;
        if (takes_value(entry))
            return are_flags(tables, letter + 1) ? "" : letter + 1;
    }
    return NULL;
}

/* Makes two words of "-j4", which GOption does not understand. Frees the old words. */
static char **detach_values(char **words, const GOptionEntry *const *tables)
{
    GPtrArray *detached = g_ptr_array_new();
    bool has_options = true;
    bool is_value = false;

    for (char **word = words; *word; word++) {
        has_options &= is_value || strcmp(*word, "--") != 0;
        const char *value = has_options && !is_value ? attached_value(tables, *word) : NULL;

        g_ptr_array_add(detached, g_strndup(*word, strlen(*word) - (value ? strlen(value) : 0)));
        if (value && *value)
            g_ptr_array_add(detached, g_strdup(value));
        is_value = value && !*value;
    }
    g_ptr_array_add(detached, NULL);
    g_strfreev(words);
    return (char **)g_ptr_array_free(detached, false);
}

/* A script for 1.0.0 may rely on the last value winning, so this is no error. */
static void warn_of_repeats(char *const *words, const GOptionEntry *const *tables)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    for (; *words && strcmp(*words, "--") != 0; words++) {
        if (**words != '-' || !(*words)[1])
            continue;
        g_autofree char *name =
            (*words)[1] == '-' ? g_strndup(*words + 2, strcspn(*words + 2, "=")) : NULL;
        const GOptionEntry *entry = find_option(tables, name, (*words)[1]);

        if (!takes_value(entry))
            continue;
        if (entry->arg == G_OPTION_ARG_FILENAME && !g_hash_table_add(seen, (void *)entry))
            (void)fprintf(stderr,
                          "srdlab: warning: --%s is given again, and only its last value counts\n",
                          entry->long_name);
        words += !strchr(*words, '=') && words[1];
    }
}

bool cli_parse(char ***words, const char *arguments, const char *summary,
               const GOptionEntry *const *entries, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(arguments);
    g_autoptr(GError) cause = NULL;

    *words = detach_values(*words, entries);
    warn_of_repeats(*words, entries);
    g_option_context_set_summary(context, summary);
    for (; *entries; entries++)
        g_option_context_add_main_entries(context, *entries, NULL);
    return g_option_context_parse_strv(context, words, &cause) ||
           fail(error, "%s; see '%s --help'", cause->message, g_get_prgname());
}

void cli_clear(const GOptionEntry *entries)
{
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        if (entry->arg == G_OPTION_ARG_FILENAME)
            g_clear_pointer((char **)entry->arg_data, g_free);
        else if (entry->arg == G_OPTION_ARG_FILENAME_ARRAY)
            g_clear_pointer((char ***)entry->arg_data, g_strfreev);
    }
}

char **cli_command_in(char **words, GError **error)
{
    char **command = words + 1 + (g_strcmp0(words[1], "--") == 0);

    if (*command)
        return command;
    fail(error, "give a command; see '%s --help'", g_get_prgname());
    return NULL;
}

void cli_warn(const char *sentence)
{
    (void)fprintf(stderr, "srdlab: warning: %s\n", sentence);
}

void cli_warn_all(const GPtrArray *sentences)
{
    for (guint i = 0; i < sentences->len; i++)
        cli_warn(sentences->pdata[i]);
}

static char *const *given_words;

void cli_remember_words(char *const *words)
{
    given_words = words;
}

char *const *cli_words(void)
{
    return given_words;
}
