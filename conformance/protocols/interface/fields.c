#include "fields.h"

#include "common/text.h"

#include <inttypes.h>

enum {
    LONGEST_QUOTE = 40,
    BYTES_SHOWN = 8,
};

struct label wire_name_among(uint64_t value, const char *const *names, size_t count)
{
    struct label label;

    if (value < count && names[value])
        g_strlcpy(label.text, names[value], sizeof label.text);
    else
        g_snprintf(label.text, sizeof label.text, "%" PRIu64, value);
    return label;
}

struct label wire_psn_name(uint64_t psn, uint64_t first_psn)
{
    struct label label;

    if (first_psn == NEVER)
        g_snprintf(label.text, sizeof label.text, "%" PRIu64, psn);
    else
        g_snprintf(label.text, sizeof label.text, "%+" PRId64, (int64_t)(psn - first_psn));
    return label;
}

void wire_describe_bytes(GString *line, struct srdlab_bytes bytes)
{
    bool is_text = bytes.size <= LONGEST_QUOTE;

    for (size_t i = 0; is_text && i < bytes.size; i++)
        is_text = g_ascii_isprint(bytes.data[i]) && bytes.data[i] != '"';
    if (is_text) {
        g_string_append_printf(line, "\"%.*s\"", (int)bytes.size,
                               bytes.size ? (const char *)bytes.data : "");
        return;
    }
    g_autofree char *start = text_hex(bytes.data, MIN(bytes.size, BYTES_SHOWN));

    g_string_append_printf(line, "(%zu bytes: %s%s)", bytes.size, start,
                           bytes.size > BYTES_SHOWN ? "..." : "");
}
