/* One connection of a recording. Its PSNs count from the first request that begins a message. */
#ifndef ROCE_EXCHANGE_H
#define ROCE_EXCHANGE_H

#include "common/text.h"
#include "protocols/roce/codec/fields.h"

#include <inttypes.h>

enum {
    MOST_REPLAYED_LENGTH = 16 << 20, /* of a message */
};

struct recorded {
    uint64_t frame;
    uint64_t time;
    uint64_t psn;
    struct wire_packet packet; /* its body has only a size */
};

struct exchange {
    struct key key; /* the connection's number */
    struct srdlab_address requester;
    struct srdlab_address responder;
    uint64_t first_psn; /* extended */
    uint32_t mtu;
    GArray *packets; /* of struct recorded */
};

#define EMIT(...) g_string_append_printf(text, __VA_ARGS__)

extern const char *const part_words[];

static inline uint64_t psns_of(const struct exchange *exchange, const struct wire_packet *request)
{
    return request->type == ROCE_READ ? roce_packets_for(request->f[R_LENGTH], exchange->mtu) : 1;
}

/* Each appends the attributes of `connect`, and then the steps. */
void replay_as_requester(GString *scenario, const struct exchange *exchange);
void replay_as_responder(GString *text, const struct exchange *exchange);

#endif
