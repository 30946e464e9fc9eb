#include "core/message.h"
#include "packets.h"
#include "support/number.h"

#include <criterion/criterion.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static void check_fields(const char *name, const json_t *fields, const struct message *message)
{
    const struct {
        const char *key;
        uint32_t value;
    } decoded[] = {{"type", message->type},        {"flags", message->wants_answer},
                   {"mtu", message->mtu},          {"mode", message->mode},
                   {"lag", message->lag},          {"flow", message->flow},
                   {"sequence", message->sequence}};
    size_t found = 0;

    for (size_t i = 0; i < sizeof decoded / sizeof *decoded; i++) {
        const char *text = json_string_value(json_object_get(fields, decoded[i].key));

        found += text != NULL;
        cr_expect_eq(decoded[i].value, text ? strtoul(text, NULL, 16) : 0, "%s: %s", name,
                     decoded[i].key);
    }
    cr_expect_eq(found, json_object_size(fields), "%s has an unknown field", name);
}

static void check_vector(const json_t *vector, const uint8_t *bytes, size_t size)
{
    const char *name = json_string_value(json_object_get(vector, "name"));
    const char *error = json_string_value(json_object_get(vector, "error"));
    struct message message;
    const char *cause = message_decode(bytes, size, &message);
    uint8_t header[MESSAGE_HEADER];

    cr_assert_str_eq(cause ? cause : "none", error ? error : "none", "%s", name);
    if (cause)
        return;
    check_fields(name, json_object_get(vector, "fields"), &message);
    message_encode(&message, header);
    bool is_canonical = memcmp(header, bytes, sizeof header) == 0;

    for (size_t i = sizeof header; i < size && message.type < MESSAGE_ORDERED; i++)
        is_canonical &= bytes[i] == 0;
    cr_expect_eq(is_canonical, json_is_true(json_object_get(vector, "canonical")), "%s", name);
}

/* SRD-TUN-1, SRD-TUN-3 */
Test(message, agrees_with_the_vectors)
{
    json_t *file = json_load_file(SPEC_FOLDER "/tunnel-vectors.json", 0, NULL);
    const json_t *vectors = json_object_get(file, "vectors");

    cr_assert_gt(json_array_size(vectors), 0);
    for (size_t i = 0; i < json_array_size(vectors); i++) {
        const json_t *vector = json_array_get(vectors, i);
        const char *hex = json_string_value(json_object_get(vector, "hex"));
        size_t size = strlen(hex) / 2;
        uint8_t *bytes = malloc(srd_max(size, 1)); /* Sized exactly, for ASan. */

        for (size_t at = 0; at < size; at++)
            bytes[at] = (uint8_t)strtoul((char[]){hex[2 * at], hex[2 * at + 1], 0}, NULL, 16);
        check_vector(vector, bytes, size);
        free(bytes);
    }
    json_decref(file);
}

Test(ip, sums_every_length_at_every_alignment)
{
    uint8_t bytes[300];
    uint64_t prng = 1;

    for (size_t size = 0; size <= 256; size++) {
        for (size_t offset = 0; offset < 8; offset++) {
            uint32_t start = srd_prng_below(&prng, 1 << 17);

            for (size_t i = 0; i < sizeof bytes; i++)
                bytes[i] = offset % 3 ? (uint8_t)srd_prng_below(&prng, 256) : UINT8_MAX;
            cr_assert_eq(ip_sum(bytes + offset, size, start),
                         plan_sum(bytes + offset, size, start));
        }
    }
}

Test(ip, marks_only_packets_that_allow_it_and_changes_nothing_else)
{
    for (unsigned i = 0; i < 8; i++) {
        struct packet_plan plan = {plan_address(i / 4, 1, 1),
                                   plan_address(i / 4, 2, 2),
                                   i / 4,
                                   IP_TCP,
                                   .ecn = i % 4,
                                   .ip_options = 8};
        uint8_t marked[100];
        uint8_t expected[100];
        size_t size = plan_build(&plan, marked);

        cr_expect_eq(ip_mark_congestion(marked), plan.ecn != SRD_NOT_ECT);
        plan.ecn = plan.ecn == SRD_NOT_ECT ? SRD_NOT_ECT : SRD_CE;
        plan_build(&plan, expected);
        cr_expect_arr_eq(marked, expected, size);
    }
}
