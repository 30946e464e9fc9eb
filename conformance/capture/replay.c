#include "capture/replay.h"

#include "base/text.h"

#include <inttypes.h>

enum {
    USUAL_MTU = 1500,
    /* For the IP and UDP headers, and for an IUT that cuts its packets a little larger. */
    MTU_MARGIN = 80,
};

GString *replay_begin(const struct flow *flow, const char *role)
{
    GString *text = g_string_new("format 1\n");

    g_string_append_printf(text, "title The IUT as the %s of a captured flow\n", role);
    g_string_append_printf(text, "# From %s to %s\n", address_show(&flow->sender).text,
                           address_show(&flow->receiver).text);
    g_string_append_printf(text, "ip %d\nmtu %" PRIu64 "\n", address_is_ipv4(&flow->sender) ? 4 : 6,
                           MAX(USUAL_MTU, flow->largest_packet + MTU_MARGIN));
    return text;
}

void replay_append_content(GString *text, const struct wire_packet *packet)
{
    g_autofree char *hex = text_hex(packet->body.data, packet->body.size);

    if (packet->f[F_FLAGS] & WIRE_IMMEDIATE)
        g_string_append_printf(text, " immediate=%" PRIu64, packet->f[F_IMMEDIATE]);
    if (packet->type != WIRE_READ)
        g_string_append_printf(text, " data=0x%s", hex);
}
