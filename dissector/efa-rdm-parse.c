// SPDX-License-Identifier: GPL-2.0-or-later
#include "efa-rdm-parse.h"

#include <epan/proto.h>

static uint64_t size_of(const efa_rdm_packet_t *packet, efa_rdm_field_t field)
{
    switch (field) {
    case EFA_F_RMA_IOV:
        return packet->value[EFA_F_RMA_IOV_COUNT] * EFA_RDM_IOV_SIZE;
    case EFA_F_READ_IOV:
        return packet->value[EFA_F_READ_IOV_COUNT] * EFA_RDM_IOV_SIZE;
    case EFA_F_RAW_ADDR:
        return packet->value[EFA_F_RAW_ADDR_SIZE];
    case EFA_F_EXTRA_INFO:
        return (packet->value[EFA_F_NEXTRA_P3] - EFA_RDM_NEXTRA_BIAS) * EFA_RDM_WORD_SIZE;
    case EFA_F_TYPE:
    case EFA_F_VERSION:
    case EFA_F_P2P_SUPPORTED:
        return sizeof(uint8_t);
    case EFA_F_FLAGS:
        return sizeof(uint16_t);
    default:
        return field < EFA_F_TAG ? sizeof(uint32_t) : sizeof(uint64_t);
    }
}

static bool stop(efa_rdm_packet_t *packet, efa_rdm_finding_t finding)
{
    packet->found[finding] = true;
    return false;
}

static bool take_bytes(tvbuff_t *tvb, efa_rdm_packet_t *packet, efa_rdm_field_t field,
                       uint64_t size)
{
    uint64_t end = (uint64_t)packet->header_size + size;
    if (end > tvb_reported_length(tvb)) {
        return stop(packet, EFA_RDM_TRUNCATED);
    }
    if (end > tvb_captured_length(tvb)) {
        return stop(packet, EFA_RDM_CUT);
    }
    if (size == 0) {
        return true;
    }
    DISSECTOR_ASSERT(packet->item_count < EFA_RDM_MAX_ITEMS);
    packet->items[packet->item_count++] = (efa_rdm_item_t){field, packet->header_size, (int)size};
    packet->has[field] = true;
    if (field < EFA_F_RMA_IOV && field != EFA_F_PADDING) {
        uint64_t little = 0;
        tvb_memcpy(tvb, &little, packet->header_size, size);
        packet->value[field] = GUINT64_FROM_LE(little);
    }
    packet->header_size = (int)end;
    return true;
}

static bool take(tvbuff_t *tvb, efa_rdm_packet_t *packet, const efa_rdm_field_t *fields,
                 size_t most)
{
    for (size_t i = 0; i < most && fields[i] != EFA_F_END; i++) {
        efa_rdm_field_t field = fields[i];
        if (field == EFA_F_EXTRA_INFO && packet->value[EFA_F_NEXTRA_P3] < EFA_RDM_NEXTRA_BIAS) {
            return stop(packet, EFA_RDM_BAD_NEXTRA);
        }
        // A fixed header keeps the room for a connid that it does not have.
        if (field == EFA_F_CONNID && (packet->value[EFA_F_FLAGS] & EFA_RDM_FLAG_CONNID) == 0) {
            field = EFA_F_PADDING;
        }
        if (!take_bytes(tvb, packet, field, size_of(packet, field))) {
            return false;
        }
    }
    return true;
}

static bool take_base(tvbuff_t *tvb, efa_rdm_packet_t *packet)
{
    static const efa_rdm_field_t base[] = {EFA_F_TYPE, EFA_F_VERSION, EFA_F_FLAGS};
    if (!take(tvb, packet, base, G_N_ELEMENTS(base))) {
        return false;
    }
    if (packet->value[EFA_F_VERSION] != EFA_RDM_VERSION) {
        return stop(packet, EFA_RDM_UNKNOWN_VERSION);
    }
    packet->type = efa_rdm_type((uint8_t)packet->value[EFA_F_TYPE]);
    if (packet->type == NULL) {
        return stop(packet, EFA_RDM_UNKNOWN_TYPE);
    }
    const efa_rdm_rules_t *rules = efa_rdm_rules(packet->type);
    packet->found[EFA_RDM_BAD_FLAGS] =
        (packet->value[EFA_F_FLAGS] & ~(uint64_t)rules->optional_flags) != rules->required_flags;
    return true;
}

static bool take_option(tvbuff_t *tvb, efa_rdm_packet_t *packet, const efa_rdm_option_t *option)
{
    if (!take(tvb, packet, option->fields, G_N_ELEMENTS(option->fields))) {
        return false;
    }
    int odd = packet->header_size % option->alignment;
    return odd == 0 || take_bytes(tvb, packet, EFA_F_PADDING, (uint64_t)(option->alignment - odd));
}

static bool take_header(tvbuff_t *tvb, efa_rdm_packet_t *packet)
{
    if (!take_base(tvb, packet) || !take(tvb, packet, packet->type->fixed, EFA_RDM_MAX_FIXED)) {
        return false;
    }
    const efa_rdm_option_t *option = efa_rdm_rules(packet->type)->options;
    for (; option->flag != 0; option++) {
        if ((packet->value[EFA_F_FLAGS] & option->flag) != 0 && !take_option(tvb, packet, option)) {
            return false;
        }
    }
    return take_bytes(tvb, packet, EFA_F_READ_IOV, size_of(packet, EFA_F_READ_IOV));
}

static bool exceeds(const efa_rdm_packet_t *packet, uint64_t offset, uint64_t size,
                    efa_rdm_field_t limit)
{
    return packet->has[limit] &&
           (offset > packet->value[limit] || size > packet->value[limit] - offset);
}

static void check_lengths(efa_rdm_packet_t *packet)
{
    uint64_t offset = packet->value[EFA_F_SEG_OFFSET];
    uint64_t size = (uint64_t)packet->data_size;
    packet->found[EFA_RDM_BAD_RAW_ADDR] =
        packet->has[EFA_F_RAW_ADDR_SIZE] &&
        packet->value[EFA_F_RAW_ADDR_SIZE] < EFA_RDM_RAW_ADDR_USED;
    packet->found[EFA_RDM_BAD_SEG_LENGTH] =
        packet->has[EFA_F_SEG_LENGTH] && packet->value[EFA_F_SEG_LENGTH] != size;
    packet->found[EFA_RDM_OVERRUN] =
        exceeds(packet, offset, size, EFA_F_MSG_LENGTH) ||
        exceeds(packet, offset, size, EFA_F_RUNT_LENGTH) ||
        exceeds(packet, 0, packet->value[EFA_F_RUNT_LENGTH], EFA_F_MSG_LENGTH);
}

void efa_rdm_parse(tvbuff_t *tvb, efa_rdm_packet_t *packet)
{
    *packet = (efa_rdm_packet_t){0};
    if (!take_header(tvb, packet)) {
        return;
    }
    int rest = (int)tvb_reported_length(tvb) - packet->header_size;
    packet->has_data = packet->type->has_data;
    packet->data_size = packet->has_data ? rest : 0;
    packet->found[EFA_RDM_TRAILING] = rest != packet->data_size;
    check_lengths(packet);
}

bool efa_rdm_is_well_formed(const efa_rdm_packet_t *packet)
{
    for (int finding = 0; finding < EFA_RDM_FINDING_COUNT; finding++) {
        if (finding != EFA_RDM_CUT && packet->found[finding]) {
            return false;
        }
    }
    return packet->type != NULL;
}
