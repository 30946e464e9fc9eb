#include "medium.h"

#include <string.h>

/* Columns of the snmp file. */
enum {
    RECEIVE_BUFFER_ERRORS = 5,
    SEND_BUFFER_ERRORS = 6,
};

static struct srdlab_address translate(struct srdlab_address address, unsigned hosts,
                                       const struct srdlab_address *from,
                                       const struct srdlab_address *to)
{
    for (unsigned i = 0; i < hosts; i++) {
        if (address_same_ip(&from[i], &address)) {
            memcpy(address.ip, to[i].ip, sizeof address.ip);
            break;
        }
    }
    return address;
}

struct srdlab_address medium_to_real(const struct medium *medium, struct srdlab_address address)
{
    return translate(address, medium->layout.hosts, medium->layout.addresses, medium->as_peer);
}

struct srdlab_address medium_to_logical(const struct medium *medium, struct srdlab_address address)
{
    return translate(address, medium->layout.hosts, medium->as_peer, medium->layout.addresses);
}

/* Two hosts may share a real address, so the sender's logical one comes from its index. */
static void readdress_sent(struct medium *medium, struct medium_packet *packet,
                           const struct ip_headers *real)
{
    GByteArray *copy = g_byte_array_set_size(medium->readdressed, 0);

    memcpy(packet->from.ip, medium->layout.addresses[packet->host].ip, sizeof packet->from.ip);
    g_byte_array_append(copy, packet->data.data, (guint)packet->data.size);
    medium->layout.readdress(copy, real, &(struct ip_headers){packet->from, .to = packet->to});
    packet->data.data = copy->data;
}

bool medium_receive(struct medium *medium, struct medium_packet *packet)
{
    if (!medium->receive(medium, packet))
        return false;
    struct ip_headers real = {packet->from, packet->to, packet->headers};

    packet->from = medium_to_logical(medium, packet->from);
    packet->to = medium_to_logical(medium, packet->to);
    if (medium->layout.readdress && !packet->is_arrival)
        readdress_sent(medium, packet, &real);
    return true;
}

void medium_send(struct medium *medium, unsigned host, const struct srdlab_address *from,
                 uint16_t port, struct srdlab_bytes data, enum ecn_codepoint ecn)
{
    struct ip_headers logical = {*from, .to = medium->layout.addresses[host]};
    struct ip_headers real = {medium_to_real(medium, *from), .to = medium->own[host]};
    g_autoptr(GByteArray) copy = NULL;

    if (medium->layout.readdress) {
        copy = g_byte_array_append(g_byte_array_new(), data.data, (guint)data.size);
        medium->layout.readdress(copy, &logical, &real);
        data.data = copy->data;
    }
    medium->send(medium, host, &real.from, port, data, ecn);
}

uint64_t medium_socket_drops(const char *snmp)
{
    g_autofree char *text = NULL;
    const char *values =
        g_file_get_contents(snmp, &text, NULL, NULL) ? g_strrstr(text, "\nUdp: ") : NULL;
    g_auto(GStrv) words = g_strsplit(values ? values : "", " ", SEND_BUFFER_ERRORS + 2);

    if (g_strv_length(words) <= SEND_BUFFER_ERRORS)
        return 0;
    return g_ascii_strtoull(words[RECEIVE_BUFFER_ERRORS], NULL, 10) +
           g_ascii_strtoull(words[SEND_BUFFER_ERRORS], NULL, 10);
}
