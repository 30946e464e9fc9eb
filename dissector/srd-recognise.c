// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-recognise.h"

enum {
    VERSION_AT = 0,
    TYPE_AT = 1,
    LENGTH_AT = 2,
    FLAGS_AT = 4,
    HLEN_AT = 5,
    SERVICE_PORT_AT = 6,
    SIGNATURE_SIZE = 8, // The fields above.

    MIN_PACKET = SRD_COMMON_SIZE + SRD_CRC_SIZE,
    CE_COUNT_SIZE = 4,
    KNOWN_FLAGS = SRD_FLAG_IMMEDIATE | SRD_FLAG_UNSOLICITED | SRD_FLAG_MARKED | SRD_FLAG_COUNTED,
};

static int byte_at(tvbuff_t *tvb, int offset)
{
    return *tvb_get_ptr(tvb, offset, 1);
}

static bool is_hlen_of(srd_type_t type, int hlen)
{
    int usual = srd_header_size(type);
    bool is_handshake = type == SRD_OPEN || type == SRD_GRANT;
    return hlen == usual || (type == SRD_ACK && hlen == usual + CE_COUNT_SIZE) ||
           (is_handshake && hlen == SRD_STATELESS_HANDSHAKE_HLEN);
}

// An unknown type is a fault of its own, and then the `hlen` of any type will do.
static bool is_likely_hlen(srd_type_t type, int hlen)
{
    if (srd_header_size(type) != 0) {
        return is_hlen_of(type, hlen);
    }
    for (srd_type_t other = SRD_OPEN; other <= SRD_CLOCK; other++) {
        if (srd_header_size(other) != 0 && is_hlen_of(other, hlen)) {
            return true;
        }
    }
    return false;
}

// Counts the captured fields of the signature that are not as SRD sends them.
static int count_faults(tvbuff_t *tvb, int size)
{
    int captured = (int)tvb_captured_length(tvb);
    srd_type_t type = captured > TYPE_AT ? (srd_type_t)byte_at(tvb, TYPE_AT) : SRD_OPEN;
    int length = captured >= FLAGS_AT ? tvb_get_ntohs(tvb, LENGTH_AT) : size;
    int faults = 0;
    faults += captured > VERSION_AT && byte_at(tvb, VERSION_AT) != SRD_VERSION;
    faults += srd_header_size(type) == 0;
    faults += length != size || size < MIN_PACKET;
    faults += captured > FLAGS_AT && (byte_at(tvb, FLAGS_AT) & ~KNOWN_FLAGS) != 0;
    faults += captured > HLEN_AT && !is_likely_hlen(type, byte_at(tvb, HLEN_AT));
    faults += captured >= SIGNATURE_SIZE && tvb_get_ntohs(tvb, SERVICE_PORT_AT) == 0;
    return faults;
}

// Other protocols end with a CRC32C too, so the version and the length must be SRD's as well.
static bool has_valid_envelope(tvbuff_t *tvb, int size)
{
    int crc_at = size - SRD_CRC_SIZE;
    return srd_peek_length(tvb, 0) == size && tvb_bytes_exist(tvb, 0, size) &&
           srd_crc(tvb, 0, crc_at) == tvb_get_ntohl(tvb, crc_at);
}

bool srd_recognise(tvbuff_t *tvb, int size, const srd_datagram_t *datagram)
{
    srd_device_t to = {datagram->destination, datagram->destination_port};
    int allowed = tvb_bytes_exist(tvb, 0, SIGNATURE_SIZE) ? 1 : 0;
    return count_faults(tvb, size) <= allowed || srd_device_seen_before(&to, datagram->frame) ||
           has_valid_envelope(tvb, size);
}

// One chance match would turn a whole foreign flow into malformed SRD. So a packet that was
// captured whole must have a good CRC.
void srd_recognise_learn(tvbuff_t *tvb, int size, const srd_datagram_t *datagram)
{
    if (!tvb_bytes_exist(tvb, 0, SRD_COMMON_SIZE) || count_faults(tvb, size) != 0) {
        return;
    }
    srd_device_t from = {datagram->source, tvb_get_ntohs(tvb, SERVICE_PORT_AT)};
    srd_device_t to = {datagram->destination, datagram->destination_port};
    if (srd_device_seen_before(&from, datagram->frame) &&
        srd_device_seen_before(&to, datagram->frame)) {
        return;
    }
    if (!tvb_bytes_exist(tvb, 0, size) || has_valid_envelope(tvb, size)) {
        srd_note_device(&from, datagram->frame);
        srd_note_device(&to, datagram->frame);
    }
}
