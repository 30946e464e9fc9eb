#include "extensions.h"

#include "text.h"
#include "units.h"

bool extensions_parse(const char *text, uint64_t *extensions, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    char **word = words;

    do {
        uint64_t bits = EXTENSION_ECN;

        if (!*word || !(text_is(*word, "ecn") || units_count(*word, EXTENSIONS_ALL, &bits, NULL)))
            return fail(error, "an extension is 'ecn' or a number up to 0xffff, not '%.60s'",
                        *word ? *word : "");
        *extensions |= bits;
    } while (*++word);
    return true;
}
