/* What the two roles share in writing a scenario. */
#ifndef REPLAY_STAGE_H
#define REPLAY_STAGE_H

#include "flow.h"

#include <inttypes.h>

struct stage {
    const struct flow *flow;
    const struct srdlab_address *device;
    GString *text;
    uint64_t now;
    bool has_peer;
    struct srdlab_address peer; /* the first that came up */
    GHashTable *qps;
    bool first_qp_is_taken;
};

/* A QP of the device's. */
struct stage_qp {
    struct key key; /* its captured number */
    bool exists;
    bool is_first; /* it stands for the one that every IUT starts with */
    uint64_t buffers;
};

#define SAY(stage, ...) g_string_append_printf((stage)->text, __VA_ARGS__)
#define FIELD(field) (UINT64_C(1) << (field))

/* Writes the scenario's first lines. */
struct stage stage_begin(const struct flow *flow, const struct srdlab_address *device,
                         const char *role);
char *stage_end(struct stage *stage);

/* Waits for the packet's time. */
void stage_at(struct stage *stage, const struct flow_packet *packet);

/* The scripted host that plays that device. There are three, so several may share one. */
const char *stage_host(struct stage *stage, const struct srdlab_address *address);

/* Creates it if need be. */
struct stage_qp *stage_qp(struct stage *stage, uint64_t number, bool unreliable);

/* The argument that names it, such as " qp=q5", or nothing for the first. */
struct label stage_qp_argument(const struct stage_qp *qp, const char *key);

void stage_append_bytes(struct stage *stage, const char *key, struct srdlab_bytes bytes);

/* The fields of any packet that has a whole header, broken or not. An unknown type counts as SEND.
 */
bool stage_peek(const struct observation *seen, struct wire_packet *packet);

/* Injects the packet with all that is odd about it. Of its fields, those that are `mapped`, a set
 * of FIELD bits, are left to `arguments`. */
void stage_inject(struct stage *stage, const struct flow_packet *packet, uint64_t mapped,
                  const char *arguments);

#endif
