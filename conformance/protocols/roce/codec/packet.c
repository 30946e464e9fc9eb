#include "packet.h"

#include "icrc.h"
#include "opcodes.h"

#include "common/bytes.h"

enum {
    RELIABLE_OPCODES = 0x20,
    CM_QP = 1,
};

/* The codes run 10, 20, 30, 40, 60, 80 us and so on, and 0 follows the last. */
uint64_t roce_rnr_wait(unsigned code)
{
    unsigned step = code == 0 ? 32 : code;
    uint64_t power = 10 * MICROSECOND << step / 2;

    return step % 2 == 1 && step > 1 ? power + power / 2 : power;
}

static void read_aeth(const uint8_t *aeth, struct roce_packet *packet)
{
    unsigned kind = aeth[0] >> 5 & 3;
    unsigned code = aeth[0] & 0x1F;

    packet->msn = (uint32_t)read_be(aeth + 1, 3);
    if (kind == 1) {
        packet->answer = ROCE_RNR_NAK;
        packet->rnr_wait = roce_rnr_wait(code);
    } else if (kind > 1) {
        packet->answer = kind == 3 && code == 0 ? ROCE_SEQUENCE_NAK : ROCE_FATAL_NAK;
    }
}

static void read_bth(const uint8_t *bth, struct roce_packet *packet)
{
    packet->opcode = roce_opcode_of(bth[0]);
    packet->is_reliable = bth[0] < RELIABLE_OPCODES;
    packet->pad = bth[1] >> 4 & 3;
    packet->version = bth[1] & 0xF;
    packet->qp = (uint32_t)read_be(bth + 5, 3);
    packet->psn = (uint32_t)read_be(bth + 9, 3);
}

static void read_content(const struct datagram *datagram, struct roce_packet *packet)
{
    const uint8_t *start = datagram->payload.data + BTH_SIZE;
    size_t headers = size_of_headers(packet->opcode->headers);
    size_t overhead = BTH_SIZE + headers + packet->pad + ICRC_SIZE;
    size_t captured = datagram->payload.size - BTH_SIZE;

    packet->lacks_headers = datagram->size < overhead;
    if (packet->lacks_headers)
        return;
    if (captured < headers) {
        packet->condition = ROCE_HEADER_CUT;
        return;
    }
    packet->size = datagram->size - overhead;
    packet->payload = (struct srdlab_bytes){start + headers, MIN(packet->size, captured - headers)};
    packet->content = (struct srdlab_bytes){start, headers + packet->payload.size};
    if (packet->opcode->headers & AETH)
        read_aeth(start, packet);
    if (packet->opcode->headers & RETH) {
        packet->address = read_be(start, 8);
        packet->rkey = (uint32_t)read_be(start + 8, 4);
        packet->length = (uint32_t)read_be(start + 12, 4);
    }
}

static enum roce_condition check_icrc(const struct datagram *datagram, struct roce_packet *packet)
{
    size_t size = datagram->size - ICRC_SIZE;
    uint32_t right = roce_icrc(datagram, size);

    packet->icrc = GUINT32_SWAP_LE_BE((uint32_t)read_be(datagram->payload.data + size, 4));
    if (packet->icrc == right)
        return ROCE_WHOLE;
    if (packet->icrc == GUINT32_SWAP_LE_BE(right))
        packet->icrc_mistake = "has its bytes in the wrong order";
    else if (packet->icrc == ~right)
        packet->icrc_mistake = "lacks the final inversion";
    else if (size >= BTH_SIZE + packet->pad &&
             packet->icrc == roce_icrc(datagram, size - packet->pad))
        packet->icrc_mistake = "leaves out the pad";
    return packet->icrc_mistake ? ROCE_WHOLE : ROCE_DAMAGED;
}

bool roce_decode(const struct datagram *datagram, struct roce_packet *packet)
{
    bool is_udp = datagram->framing == FRAMING_UDP;

    if ((is_udp && datagram->to.port != ROCE_PORT) || datagram->size < BTH_SIZE + ICRC_SIZE)
        return false;
    *packet = (struct roce_packet){.from = datagram->from, .to = datagram->to};
    if (is_udp) {
        packet->hop_limit = datagram->network_header[datagram->network_header[0] >> 4 == 4 ? 8 : 7];
        packet->source_port = datagram->from.port;
        packet->from.port = ROCE_PORT;
    }
    packet->condition = ROCE_HEADER_CUT;
    if (datagram->payload.size < BTH_SIZE)
        return true;
    read_bth(datagram->payload.data, packet);
    packet->condition =
        datagram->payload.size < datagram->size ? ROCE_CUT : check_icrc(datagram, packet);
    /* Another protocol may use the port. SRD's packets, for one, never read as version 0. */
    if (packet->condition != ROCE_WHOLE && packet->version != 0)
        return false;
    read_content(datagram, packet);
    return true;
}

bool roce_decode_cm(const struct roce_packet *packet, struct roce_cm_message *message)
{
    enum {
        MAD_HEADER = 24,
        NEEDED = MAD_HEADER + 36,
        CM_CLASS = 7,
        REQUEST = 0x10,
        REPLY = 0x13,
    };
    const uint8_t *mad = packet->payload.data;

    if (packet->opcode->operation != ROCE_DATAGRAM || packet->qp != CM_QP ||
        packet->payload.size < NEEDED || mad[1] != CM_CLASS)
        return false;
    uint64_t attribute = read_be(mad + 16, 2);
    const uint8_t *body = mad + MAD_HEADER;

    message->is_reply = attribute == REPLY;
    message->id = (uint32_t)read_be(body + (message->is_reply ? 4 : 0), 4);
    message->qp = (uint32_t)read_be(body + (message->is_reply ? 12 : 32), 3);
    return attribute == REQUEST || attribute == REPLY;
}

struct label roce_show_device(const struct srdlab_address *device)
{
    struct label label;

    if (!address_equal(device, &(struct srdlab_address){.port = device->port}))
        return address_show_ip(device);
    g_snprintf(label.text, sizeof label.text, "LID %u", device->port);
    return label;
}
