#include "identity.h"

#include "common/address.h"
#include "common/prng.h"
#include "protocols/srd/codec/wire.h"

enum {
    /* Past this, it forgets the oldest contexts along with the rest. */
    MAX_CONTEXTS = 1 << 18,
};

/* Nonces, tokens and first PSNs are random. So a context is known by its hosts, and by how many
 * were opened between them before it. */
struct context {
    struct key key; /* the sender and the nonce, or the receiver and the token */
    uint64_t name;
    uint64_t first_psn;
};

struct tally {
    struct key key;
    uint64_t count;
};

struct identities {
    GHashTable *by_nonce;
    GHashTable *by_token;
    GHashTable *tallies;
};

struct identities *identities_new(void)
{
    const struct identities empty = {key_table_new(g_free), key_table_new(g_free),
                                     key_table_new(g_free)};

    return g_memdup2(&empty, sizeof empty);
}

void identities_free(struct identities *identities)
{
    g_hash_table_unref(identities->by_nonce);
    g_hash_table_unref(identities->by_token);
    g_hash_table_unref(identities->tallies);
    g_free(identities);
}

/* Names the next thing of that type between the two hosts. */
static uint64_t next_name(struct identities *identities, const struct srdlab_address *from,
                          const struct srdlab_address *to, enum wire_type type)
{
    uint64_t kind = prng_mix(address_hash(to), type);
    struct tally *tally = key_table_get(identities->tallies, from, kind, sizeof *tally);

    return prng_mix(prng_mix(address_hash(from), kind), ++tally->count);
}

static struct context *add_context(GHashTable *table, const struct srdlab_address *address,
                                   uint64_t number)
{
    if (g_hash_table_size(table) >= MAX_CONTEXTS)
        g_hash_table_remove_all(table);
    return key_table_get(table, address, number, sizeof(struct context));
}

/* Returns NULL for a packet that has no context, or whose context is not known. */
static const struct context *context_of(struct identities *identities,
                                        const struct srdlab_address *from,
                                        const struct srdlab_address *to,
                                        const struct wire_packet *packet)
{
    if (packet->type == WIRE_OPEN) {
        struct context *opened = add_context(identities->by_nonce, from, packet->f[F_NONCE]);

        if (opened->name == 0)
            opened->name = next_name(identities, from, to, WIRE_OPEN);
        return opened;
    }
    if (packet->type == WIRE_GRANT) {
        const struct context *opened = key_table_find(identities->by_nonce, to, packet->f[F_NONCE]);
        struct context *granted = add_context(identities->by_token, from, packet->f[F_TOKEN]);

        granted->name = opened ? opened->name : 0;
        granted->first_psn = packet->f[F_PSN];
        return granted;
    }
    if (!wire_has_field(packet->type, F_PSN))
        return NULL;
    return key_table_find(identities->by_token, wire_is_reply(packet->type) ? from : to,
                          packet->f[F_TOKEN]);
}

uint64_t identity_of(struct identities *identities, const struct srdlab_address *from,
                     const struct srdlab_address *to, struct srdlab_bytes datagram)
{
    struct wire_packet packet = {0};

    /* A device's own packets are sound, so their CRC need not be checked. */
    wire_peek_common(datagram, &packet);
    wire_peek(datagram, datagram.size, (enum wire_type)packet.f[F_TYPE], &packet);
    const struct context *context = context_of(identities, from, to, &packet);

    if (!context)
        return next_name(identities, from, to, packet.type) | 1;
    uint64_t number = prng_mix(context->name, packet.f[F_PSN] - context->first_psn);

    /* A reply has the PSN and the attempt of the packet that it answers. */
    return prng_mix(prng_mix(number, packet.type), packet.f[F_ATTEMPT]) | 1;
}
