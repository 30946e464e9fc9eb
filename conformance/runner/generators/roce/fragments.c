#include "fragments.h"

enum {
    LEAST_MTU = 256,
    MOST_MTU = 4096,
};

void begin_connection(struct generator *g, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *attributes = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    begin_case(g);
    emit(g, "answer off\nconnect%s%s\nforget\nmark", *attributes ? " " : "", attributes);
}

void for_each_length(struct generator *g,
                     void (*write)(struct generator *g, unsigned mtu, unsigned length))
{
    for (unsigned mtu = LEAST_MTU; mtu <= MOST_MTU; mtu *= 2) {
        for (unsigned multiple = 0; multiple <= 3 * mtu; multiple += mtu) {
            for (unsigned length = multiple - MIN(multiple, 2); length <= multiple + 4; length++)
                write(g, mtu, length);
        }
    }
}

void emit_verdicts(struct generator *g)
{
    emit(g, "wait rto_max+3*latency+1ms\ninspect memory region=r");
}
