/* Writes the text of a scenario. The replays to a sender and to a receiver both use it. */
#ifndef REPLAY_WRITER_H
#define REPLAY_WRITER_H

#include "flow.h"

#include <inttypes.h>

struct writer {
    const struct flow *flow;
    const struct srdlab_address *device; /* whose place the IUT takes */
    GString *text;
    bool has_ecn; /* the device had ECN echo turned on, so the IUT has too */
    uint64_t now; /* the time that the scenario has waited until */
    bool has_peer;
    struct srdlab_address peer; /* the first other device, which the host "peer" plays */
    GHashTable *qps;            /* of struct writer_qp */
    bool first_qp_is_taken;
};

/* A QP of the device's. */
struct writer_qp {
    struct key key; /* its captured number */
    bool exists;
    bool is_first;    /* it stands for the one that every IUT starts with */
    uint64_t buffers; /* receive WRs that are posted and not used */
};

/* Appends to the scenario, as printf would. */
#define EMIT(writer, ...) g_string_append_printf((writer)->text, __VA_ARGS__)
#define FIELD(field) (UINT64_C(1) << (field))

/* Writes the scenario's first lines. */
struct writer writer_begin(const struct flow *flow, const struct srdlab_address *device,
                           const char *role);

/* Returns the text, which the caller frees. */
char *writer_end(struct writer *writer);

/* Waits for the packet's time. */
void writer_wait_for(struct writer *writer, const struct flow_packet *packet);

/* The scripted host that plays that device. There are three, so several may share one. */
const char *writer_host(struct writer *writer, const struct srdlab_address *address);

/* The QP with that captured number. Writes the statement that creates it if it is new. */
struct writer_qp *writer_qp(struct writer *writer, uint64_t number, bool unreliable);

/* The argument that names it, such as " qp=q5", or nothing for the first. */
struct label writer_qp_argument(const struct writer_qp *qp, const char *key);

/* Appends " key=0x..." to the current line. */
void writer_append_bytes(struct writer *writer, const char *key, struct srdlab_bytes bytes);

/* The fields of any packet that has a whole header, broken or not. An unknown type counts as SEND.
 */
bool writer_peek(const struct observation *seen, struct wire_packet *packet);

/* Injects the packet exactly as it was, even if it is malformed. The fields in `mapped`, a set of
 * FIELD bits, are left out, because `arguments` gives them the IUT's values. */
void writer_inject(struct writer *writer, const struct flow_packet *packet, uint64_t mapped,
                   const char *arguments);

#endif
