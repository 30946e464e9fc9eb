#include "extensions.h"

#include "text.h"
#include "units.h"

bool extensions_parse(const char *text, uint64_t *extensions, GError **error)
{
    static const char *const names[] = {"ecn", "stateless", NULL}; /* by bit */
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    char **word = words;

    do {
        int named = text_index(*word, names);
        uint64_t bits = UINT64_C(1) << MAX(named, 0);

        if (!*word || !(named >= 0 || units_count(*word, EXTENSIONS_ALL, &bits, NULL)))
            return fail(error,
                        "an extension is 'ecn', 'stateless' or a number up to 0xffff, not '%.60s'",
                        *word ? *word : "");
        *extensions |= bits;
    } while (*++word);
    return true;
}
