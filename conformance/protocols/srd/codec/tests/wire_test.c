#include "common/text.h"
#include "wire.h"

#include <criterion/criterion.h>
#include <jansson.h>
#include <string.h>

static const char *text_of(const json_t *object, const char *member)
{
    return json_string_value(json_object_get(object, member));
}

static void check_content(const json_t *vector, const struct wire_packet *packet)
{
    const json_t *ranges = json_object_get(vector, "ranges");
    g_autofree char *body = text_hex(packet->body.data, packet->body.size);

    for (unsigned field = 0; field < WIRE_FIELD_END; field++) {
        const char *wanted = text_of(json_object_get(vector, "fields"), wire_field_name(field));

        if (field != F_FLOOR || !wire_is_data(packet->type))
            cr_expect_eq(packet->f[field], wanted ? g_ascii_strtoull(wanted, NULL, 16) : 0,
                         "%s in '%s'", wire_field_name(field), text_of(vector, "name"));
    }
    cr_assert_eq(wire_range_count(packet), json_array_size(ranges));
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        struct wire_range range = wire_range_at(packet, i);
        json_t *got = json_pack("{sI sI sI}", "first", range.first - packet->f[F_FLOOR], "last",
                                range.last - packet->f[F_FLOOR], "verdict", range.verdict);

        cr_expect(json_equal(got, json_array_get(ranges, i)), "%s", text_of(vector, "name"));
        json_decref(got);
    }
    if (!ranges)
        cr_expect_str_eq(body, text_of(vector, "body"));
}

static void check_vector(const json_t *vector, uint64_t extensions)
{
    const char *name = text_of(vector, "name");
    g_autoptr(GBytes) bytes = text_unhex(text_of(vector, "hex"), strlen(text_of(vector, "hex")));
    struct srdlab_bytes datagram = {g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
    struct wire_packet packet;
    const char *problem = wire_decode_with(datagram, extensions, &packet);

    cr_assert_eq(g_strcmp0(problem, text_of(vector, "error")), 0, "%s", name);
    if (problem)
        return;
    check_content(vector, &packet);
    if (wire_is_stateless(packet.type))
        cr_expect_str_eq(wire_decode(datagram, &(struct wire_packet){0}), "type", "%s", name);
    if (!json_is_true(json_object_get(vector, "canonical"))) {
        cr_expect_not(wire_keeps_to(datagram, &packet, extensions), "%s", name);
        return;
    }
    g_autoptr(GByteArray) again = wire_build(&packet);

    cr_expect(again->len == datagram.size && memcmp(again->data, datagram.data, again->len) == 0,
              "%s", name);
}

static void check_vectors(const char *path, uint64_t extensions)
{
    json_t *file = json_load_file(path, 0, NULL);
    const json_t *vectors = json_object_get(file, "vectors");

    cr_assert_gt(json_array_size(vectors), 0);
    for (size_t i = 0; i < json_array_size(vectors); i++)
        check_vector(json_array_get(vectors, i), extensions);
    json_decref(file);
}

Test(wire, agrees_with_the_vectors)
{
    check_vectors(SPEC_FOLDER "/vectors.json", 0);
    check_vectors(SPEC_FOLDER "/extension-vectors.json", 0);
    check_vectors(SPEC_FOLDER "/stateless-vectors.json", EXTENSION_STATELESS);
}
