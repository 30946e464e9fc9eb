#include "codec/packet.h"
#include "fixture.h"

#include <criterion/criterion.h>
#include <isa-l/crc.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static size_t unhex(const json_t *hex, uint8_t *bytes)
{
    size_t size = json_string_length(hex) / 2;

    for (size_t i = 0; i < size; i++) {
        const char pair[] = {json_string_value(hex)[2 * i], json_string_value(hex)[2 * i + 1], 0};

        bytes[i] = (uint8_t)strtoul(pair, NULL, 16);
    }
    return size;
}

static void check_fields(const json_t *vector, const struct srd_packet *packet)
{
    bool is_data = packet->type >= SRD_TYPE_SEND && packet->type <= SRD_TYPE_READ;
#define FIELD(name) {#name, packet->name}
    const struct {
        const char *name;
        uint64_t value;
    } fields[] = {
        FIELD(type),
        FIELD(flags),
        FIELD(service_port),
        FIELD(token),
        FIELD(nonce),
        FIELD(psn),
        FIELD(path),
        FIELD(attempt),
        FIELD(verdict),
        FIELD(hold_ns),
        FIELD(window),
        FIELD(idle_ms),
        FIELD(capabilities),
        FIELD(max_packet),
        FIELD(ack_delay_us),
        FIELD(dest_qp),
        FIELD(src_qp),
        FIELD(qkey),
        FIELD(immediate),
        FIELD(address),
        FIELD(rkey),
        FIELD(extent),
        FIELD(extensions),
        FIELD(ce_count),
        FIELD(cookie),
        {packet->type == SRD_TYPE_STATELESS_WRITE ? "expires" : "clock", packet->clock},
        {is_data ? "lag" : "floor", is_data ? packet->psn - packet->floor : packet->floor},
    };

    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        const json_t *wanted = json_object_get(json_object_get(vector, "fields"), fields[i].name);

        cr_expect_eq(fields[i].value, wanted ? strtoull(json_string_value(wanted), NULL, 16) : 0,
                     "%s in '%s'", fields[i].name,
                     json_string_value(json_object_get(vector, "name")));
    }
}

static size_t encode_again(const struct srd_packet *packet, uint8_t *datagram)
{
    memcpy(datagram + srd_packet_hlen(packet), packet->body, packet->body_size);
    return srd_packet_encode(packet, datagram);
}

static void check_vector(const json_t *vector)
{
    static const char *const causes[] = {"",     "short", "version", "length", "crc",
                                         "type", "hlen",  "body",    "field",  "range"};
    static uint8_t bytes[1 << 16];
    static uint8_t other[1 << 16];
    const char *name = json_string_value(json_object_get(vector, "name"));
    const char *error = json_string_value(json_object_get(vector, "error"));
    size_t size = unhex(json_object_get(vector, "hex"), bytes);
    struct srd_packet packet;

    cr_assert_str_eq(causes[srd_packet_decode(bytes, size, &packet)], error ? error : "", "%s",
                     name);
    if (error)
        return;
    check_fields(vector, &packet);
    if (packet.type != SRD_TYPE_ACK) {
        cr_expect_eq(unhex(json_object_get(vector, "body"), other), packet.body_size, "%s", name);
        cr_expect(memcmp(other, packet.body, packet.body_size) == 0, "%s", name);
    }
    if (json_is_true(json_object_get(vector, "canonical")))
        cr_expect(encode_again(&packet, other) == size && memcmp(other, bytes, size) == 0, "%s",
                  name);
}

static void check_vectors(const char *path)
{
    json_t *file = json_load_file(path, 0, NULL);
    const json_t *vectors = json_object_get(file, "vectors");

    cr_assert_gt(json_array_size(vectors), 0);
    for (size_t i = 0; i < json_array_size(vectors); i++)
        check_vector(json_array_get(vectors, i));
    json_decref(file);
}

Test(packet, agrees_with_the_vectors)
{
    check_vectors(SPEC_FOLDER "/vectors.json");
    check_vectors(SPEC_FOLDER "/extension-vectors.json");
    check_vectors(SPEC_FOLDER "/stateless-vectors.json");
}

/* Random bytes, mostly small, under a right version, length and CRC. Sized exactly, for ASan. */
static uint8_t *plausible_datagram(uint64_t *prng, size_t *size)
{
    static const uint8_t header_sizes[] = {48, 48, 16, 40, 40, 56, 56, 32, 28};
    uint64_t type = random_below(prng, sizeof header_sizes);
    size_t end =
        header_sizes[type] + 8 * random_below(prng, 3) - (random_below(prng, 20) == 0 && type != 2);
    uint8_t *bytes = malloc(end + 4);

    for (size_t i = 0; i < end; i++)
        bytes[i] =
            (uint8_t)(random_below(prng, 2) ? 0 : random_below(prng, 256) >> random_below(prng, 8));
    *size = end + 4;
    bytes[0] = 1;
    bytes[1] = (uint8_t)(type + 1);
    bytes[2] = 0;
    bytes[3] = (uint8_t)*size;
    bytes[5] = header_sizes[type];
    uint32_t crc = ~crc32_iscsi(bytes, (int)end, UINT32_MAX);

    for (size_t i = 0; i < 4; i++)
        bytes[end + i] = (uint8_t)(crc >> (24 - 8 * i));
    return bytes;
}

Test(packet, encoding_keeps_what_was_decoded_and_any_flipped_bit_is_refused)
{
    unsigned accepted[SRD_TYPE_UD + 1] = {0};
    uint64_t prng = 1;

    for (int round = 0; round < 30000; round++) {
        uint8_t first[SRD_MAX_PACKET];
        uint8_t second[SRD_MAX_PACKET];
        struct srd_packet packet;
        struct srd_packet again;
        size_t size;
        uint8_t *bytes = plausible_datagram(&prng, &size);

        if (srd_packet_decode(bytes, size, &packet) == SRD_WELL_FORMED) {
            accepted[packet.type]++;
            cr_assert_eq(encode_again(&packet, first), size);
            cr_assert_eq(srd_packet_decode(first, size, &again), SRD_WELL_FORMED);
            cr_assert(again.psn == packet.psn && again.floor == packet.floor &&
                      again.token == packet.token);
            cr_assert(encode_again(&again, second) == size && memcmp(first, second, size) == 0);
            bytes[random_below(&prng, size)] ^= (uint8_t)(1U << random_below(&prng, 8));
            cr_assert_neq(srd_packet_decode(bytes, size, &packet), SRD_WELL_FORMED);
        }
        free(bytes);
    }
    for (int type = SRD_TYPE_OPEN; type <= SRD_TYPE_UD; type++)
        cr_expect_gt(accepted[type], 10, "only %u packets of type %d", accepted[type], type);
}
