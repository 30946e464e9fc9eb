#include "packets.h"

#include "support/bytes.h"

#include <string.h>

struct srd_address plan_address(bool is_ipv4, unsigned host, uint16_t port)
{
    if (is_ipv4)
        return (struct srd_address){{[10] = 0xFF, 0xFF, 192, 0, 2, (uint8_t)host}, port};
    return (struct srd_address){{0x20, 0x01, 0x0D, 0xB8, [15] = (uint8_t)host}, port};
}

size_t plan_ip_header(const struct packet_plan *plan)
{
    return plan->is_ipv4 ? 20 + plan->ip_options : 40;
}

size_t plan_headers(const struct packet_plan *plan)
{
    return plan_ip_header(plan) + (plan->protocol == IP_TCP ? 20 + plan->tcp_options : 8);
}

uint16_t plan_sum(const uint8_t *bytes, size_t size, uint32_t start)
{
    uint64_t sum = start;

    for (size_t i = 0; i < size; i++)
        sum += i % 2 ? bytes[i] : bytes[i] * 256U;
    return (uint16_t)(sum == 0 ? 0 : (sum - 1) % 0xFFFF + 1);
}

static void build_ip(const struct packet_plan *plan, uint8_t *bytes, size_t size)
{
    if (!plan->is_ipv4) {
        put32(bytes, 6U << 28 | (uint32_t)plan->ecn << 20 | plan->id);
        put32(bytes + 4, (uint32_t)(size - 40) << 16 | (uint32_t)plan->protocol << 8 | 64);
        memcpy(bytes + 8, plan->source.ip, 16);
        memcpy(bytes + 24, plan->destination.ip, 16);
        return;
    }
    bytes[0] = (uint8_t)(0x40 | plan_ip_header(plan) / 4);
    bytes[1] = plan->ecn;
    put16(bytes + 2, (uint16_t)size);
    put32(bytes + 4, (uint32_t)plan->id << 16 | 0x4000);
    put32(bytes + 8, 64U << 24 | (uint32_t)plan->protocol << 16);
    memcpy(bytes + 12, plan->source.ip + 12, 4);
    memcpy(bytes + 16, plan->destination.ip + 12, 4);
    put16(bytes + 10, (uint16_t)~plan_sum(bytes, plan_ip_header(plan), 0));
}

static void build_transport(const struct packet_plan *plan, uint8_t *segment, size_t size)
{
    size_t skipped = plan->is_ipv4 ? 12 : 0;
    uint32_t sum = plan_sum(plan->source.ip + skipped, 16 - skipped, (uint32_t)size);
    uint8_t *field = segment + (plan->protocol == IP_TCP ? 16 : 6);

    sum = plan_sum(plan->destination.ip + skipped, 16 - skipped, sum + plan->protocol);
    put16(segment, plan->source.port);
    put16(segment + 2, plan->destination.port);
    if (plan->protocol == IP_TCP) {
        put32(segment + 4, plan->sequence);
        segment[12] = (uint8_t)((20 + plan->tcp_options) / 4 << 4);
        segment[13] = plan->tcp_flags;
    } else {
        put16(segment + 4, (uint16_t)size);
    }
    put16(field, 0);
    if (plan->protocol == IP_TCP)
        put16(segment + 18, 0);
    put16(field, (uint16_t)(plan->is_partial ? sum : ~(uint32_t)plan_sum(segment, size, sum)));
    if (plan->protocol == IP_UDP && get16(field) == 0)
        put16(field, 0xFFFF);
}

size_t plan_build(const struct packet_plan *plan, uint8_t *bytes)
{
    size_t headers = plan_headers(plan);
    size_t size = headers + plan->payload;

    memset(bytes, 1, headers); /* In both kinds of options, this is "no operation". */
    for (uint32_t i = 0; i < plan->payload; i++)
        bytes[headers + i] = (uint8_t)((plan->sequence + i) * 2654435761U >> 24);
    build_ip(plan, bytes, size);
    build_transport(plan, bytes + plan_ip_header(plan), size - plan_ip_header(plan));
    return size;
}

uint16_t plan_id_of(const uint8_t *bytes)
{
    return get16(bytes + (bytes[0] >> 4 == 4 ? 4 : 2));
}

uint8_t plan_ecn_of(const uint8_t *bytes)
{
    return (bytes[0] >> 4 == 4 ? bytes[1] : bytes[1] >> 4) & 3;
}
