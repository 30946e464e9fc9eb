#include "common/address.h"
#include "common/text.h"
#include "tunnel_message.h"

#include <criterion/criterion.h>
#include <jansson.h>
#include <string.h>

static const char *text_of(const json_t *object, const char *member)
{
    return json_string_value(json_object_get(object, member));
}

static void check_fields(const json_t *vector, const struct tunnel_message *message)
{
    const char *name = text_of(vector, "name");
    const struct {
        const char *name;
        uint64_t value;
    } fields[] = {
        {"type", message->type},         {"flags", message->flags}, {"mtu", message->mtu},
        {"mode", message->mode},         {"lag", message->lag},     {"flow", message->flow},
        {"sequence", message->sequence},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const char *wanted = text_of(json_object_get(vector, "fields"), fields[i].name);

        cr_expect_eq(fields[i].value, wanted ? g_ascii_strtoull(wanted, NULL, 16) : 0, "%s in '%s'",
                     fields[i].name, name);
    }
    cr_expect_eq(message->is_canonical, json_is_true(json_object_get(vector, "canonical")), "%s",
                 name);
}

static void check_addresses(const struct inner_packet *inner)
{
    bool is_ipv4 = inner->version == 4;
    struct label source = address_show(&inner->source);
    struct label destination = address_show(&inner->destination);

    cr_expect(text_is(source.text, is_ipv4 ? "192.0.2.1:40000" : "[2001:db8::1]:40000"));
    cr_expect(text_is(destination.text, is_ipv4 ? "192.0.2.2:5001" : "[2001:db8::2]:5001"));
}

/* Each prefix has an allocation of its own size, so that ASan sees a read beyond it. */
static void check_prefixes_are_malformed(struct srdlab_bytes body)
{
    for (size_t size = 0; size < body.size; size++) {
        g_autofree uint8_t *prefix = g_memdup2(body.data, size);
        struct tunnel_message message;

        cr_expect_not_null(tunnel_decode((struct srdlab_bytes){prefix, size}, &message));
    }
}

static void check_vector(const json_t *vector)
{
    g_autoptr(GBytes) bytes = text_unhex(text_of(vector, "hex"), strlen(text_of(vector, "hex")));
    struct srdlab_bytes body = {g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
    struct tunnel_message message;
    const char *problem = tunnel_decode(body, &message);

    cr_assert_eq(g_strcmp0(problem, text_of(vector, "error")), 0, "%s", text_of(vector, "name"));
    if (problem)
        return;
    check_fields(vector, &message);
    if (tunnel_has_inner_packet(&message)) {
        check_addresses(&message.inner);
        check_prefixes_are_malformed(body);
    }
}

Test(tunnel_message, agrees_with_the_vectors)
{
    json_t *file = json_load_file(SPEC_FOLDER "/tunnel-vectors.json", 0, NULL);
    const json_t *vectors = json_object_get(file, "vectors");

    cr_assert_gt(json_array_size(vectors), 0);
    for (size_t i = 0; i < json_array_size(vectors); i++)
        check_vector(json_array_get(vectors, i));
    json_decref(file);
}
