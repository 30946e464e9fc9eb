// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-tunnel-parse.h"

#include <epan/ipproto.h>

#define LEAST_MTU 576
#define MODE_TCP 0x01
#define IPV4_SIZE 20
#define IPV6_SIZE 40
#define MORE_FRAGMENTS_AND_OFFSET 0x3FFF
#define TCP_SIZE 20
#define UDP_SIZE 8

typedef struct {
    const uint8_t *data;
    int captured;
    int size;
} span_t;

static int be16(const uint8_t *data)
{
    return data[0] * 256 + data[1];
}

static const char *transport_cause(int protocol, int size, const tunnel_message_t *message)
{
    if (protocol == IP_PROTO_TCP && message->type == TUNNEL_ORDERED) {
        return size < TCP_SIZE ? "protocol" : NULL;
    }
    return protocol != IP_PROTO_UDP || size < UDP_SIZE ? "protocol" : NULL;
}

static const char *parse_ipv4(span_t ip, tunnel_message_t *message)
{
    int header_size = 4 * (ip.data[0] % 16);
    if (header_size < IPV4_SIZE || header_size > ip.size || be16(ip.data + 2) != ip.size) {
        return "ip";
    }
    set_address(&message->source, AT_IPv4, 4, ip.data + 12);
    set_address(&message->destination, AT_IPv4, 4, ip.data + 16);
    if ((be16(ip.data + 6) & MORE_FRAGMENTS_AND_OFFSET) != 0) {
        return "fragment";
    }
    return transport_cause(ip.data[9], ip.size - header_size, message);
}

static const char *parse_ipv6(span_t ip, tunnel_message_t *message)
{
    if (be16(ip.data + 4) != ip.size - IPV6_SIZE) {
        return "ip";
    }
    if (ip.captured >= IPV6_SIZE) {
        set_address(&message->source, AT_IPv6, 16, ip.data + 8);
        set_address(&message->destination, AT_IPv6, 16, ip.data + 24);
    }
    return transport_cause(ip.data[6], ip.size - IPV6_SIZE, message);
}

static const char *parse_inner(span_t ip, tunnel_message_t *message)
{
    if (ip.size < IPV4_SIZE) {
        return "ip";
    }
    if (ip.captured < IPV4_SIZE) {
        return NULL;
    }
    switch (ip.data[0] / 16) {
    case 4:
        return parse_ipv4(ip, message);
    case 6:
        return parse_ipv6(ip, message);
    default:
        return "ip";
    }
}

static uint8_t reserved_bits_at(uint8_t type, int offset)
{
    static const uint8_t hello[] = {0, 0xFF ^ TUNNEL_KNOWN_FLAGS, 0, 0, 0xFF ^ TUNNEL_KNOWN_MODES};
    if (type == TUNNEL_HELLO && offset < (int)sizeof hello) {
        return hello[offset];
    }
    return type == TUNNEL_ORDERED && offset > 1 ? 0 : 0xFF;
}

static const char *parse_message(span_t all, tunnel_message_t *message)
{
    message->whole_header = true;
    message->type = all.data[0];
    if (message->type < TUNNEL_HELLO || message->type > TUNNEL_UNORDERED) {
        return "type";
    }
    int end = tunnel_has_inner(message) ? TUNNEL_HEADER_SIZE : all.captured;
    for (int offset = 1; offset < end; offset++) {
        message->reserved_set |= (all.data[offset] & reserved_bits_at(message->type, offset)) != 0;
    }
    if (message->type == TUNNEL_HELLO) {
        return be16(all.data + 2) < LEAST_MTU || (all.data[4] & MODE_TCP) == 0 ? "field" : NULL;
    }
    span_t rest = {all.data + TUNNEL_HEADER_SIZE, all.captured - TUNNEL_HEADER_SIZE,
                   all.size - TUNNEL_HEADER_SIZE};
    return tunnel_has_inner(message) ? parse_inner(rest, message) : NULL;
}

void tunnel_parse(tvbuff_t *tvb, tunnel_message_t *message)
{
    int captured = (int)tvb_captured_length(tvb);
    int size = (int)tvb_reported_length(tvb);
    *message = (tunnel_message_t){0};
    if (size < TUNNEL_HEADER_SIZE) {
        message->cause = "short";
    } else if (captured >= TUNNEL_HEADER_SIZE) {
        span_t all = {tvb_get_ptr(tvb, 0, captured), captured, size};
        message->cause = parse_message(all, message);
    }
}
