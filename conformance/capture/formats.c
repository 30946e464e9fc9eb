#include "formats.h"

#include "decapsulate.h"

enum {
    MAX_FRAME = 1 << 18, /* libpcap's and Wireshark's, for each link type that is read here */
};

enum step reader_stop(struct reader *reader, enum step step, const char *format, ...)
{
    va_list arguments;

    g_free(reader->detail);
    va_start(arguments, format);
    reader->detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    reader->is_refused = step == STEP_REFUSED;
    return step;
}

enum step reader_check_size(struct reader *reader, uint32_t link, size_t size)
{
    if (size <= MAX_FRAME)
        return STEP_FRAME;
    size_t most = decapsulate_knows_link(link) ? MAX_FRAME : SOURCE_MAX_PEEK;

    if (size <= most)
        return STEP_FRAME;
    return reader_stop(reader, STEP_DAMAGED, "a frame claims %zu bytes, and has at most %zu", size,
                       most);
}
