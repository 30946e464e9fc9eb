#include "json.h"

#include <string.h>

/* Returns the string's closing quote, or the last byte if it has none. */
static const char *end_of_string(const char *quote, const char *end)
{
    while ((quote = memchr(quote + 1, '"', (size_t)(end - quote - 1)))) {
        const char *escapes = quote;

        while (escapes[-1] == '\\')
            escapes--;
        if ((quote - escapes) % 2 == 0)
            return quote;
    }
    return end - 1;
}

bool json_check_extent(const char *text, size_t size, size_t most_values, GError **error)
{
    size_t values = 0;
    unsigned depth = 0;

    for (const char *at = text; at < text + size; at++) {
        bool opens = *at == '[' || *at == '{';

        if (*at == '"')
            at = end_of_string(at, text + size);
        else if (*at == ']' || *at == '}')
            depth -= depth > 0;
        else if (opens && ++depth > JSON_MAX_DEPTH)
            return fail(error, "JSON nests at most %d deep", JSON_MAX_DEPTH);
        else if ((opens || *at == ',') && ++values > most_values)
            return fail(error, "it has more than %zu JSON values", most_values);
    }
    return true;
}
