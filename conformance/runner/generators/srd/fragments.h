/* Passages that many sweeps have in common.
 *
 * A scripted sweep runs with `lenient on`, so a step that the IUT legally avoids is skipped and
 * only the monitor judges. That is what keeps a sweep from assuming what the IUT is free to choose.
 */
#ifndef GENERATORS_SRD_FRAGMENTS_H
#define GENERATORS_SRD_FRAGMENTS_H

#include "srd_sweeps.h"

/* Long enough for the IUT to have acted on all that came before. */
#define SETTLE "wait ack_delay+2*latency+1us"

/* The shortest legal deadline and idle time, so that waiting them out takes few calls. */
#define SHORT_TIMERS "timers deadline=100ms idle=200ms rto_max=6ms"

/* Past the latest time at which an unanswered packet may be given up. */
#define PAST_DEADLINE "deadline+deadline/4+2*latency+1us"

/* One more than a table of 4,096 entries holds, with some to spare. */
#define MANY 4200U

enum {
    /* Ports fail in this many groups, so that more than half of them always work. */
    PORT_GROUPS = 3,
};

/* A kind of send WR. */
struct operation {
    const char *post;  /* the words after `post` */
    const char *reply; /* the packet type that answers it */
    const char *stream_op;
    uint64_t needs;
    unsigned size; /* an ordinary one; for RDMA, that of several packets */
    bool is_rdma;
    bool needs_receive_wr;
};

/* A kind of packet that the IUT receives. */
struct arrival {
    const char *type;
    const char *keys;     /* they use the names that emit_receiver binds */
    const char *size_key; /* that gives its number of bytes */
    unsigned header_size;
    uint64_t needs;
};

/* These give the kind after `previous` that suits the IUT, the first after NULL, and NULL at the
 * end. */
const struct operation *next_operation(const struct generator *g, const struct operation *previous);
const struct arrival *next_arrival(const struct generator *g, const struct arrival *previous);

#define FOR_EACH_OPERATION(g, op) \
    for (const struct operation *(op) = next_operation(g, NULL); (op); (op) = next_operation(g, op))
#define FOR_EACH_ARRIVAL(g, kind)                                      \
    for (const struct arrival *(kind) = next_arrival(g, NULL); (kind); \
         (kind) = next_arrival(g, kind))

bool has_regions(const struct generator *g);

/* Begins a case that depends on no other: the IUT restarts, and the peers answer nothing. */
void begin_fresh_case(struct generator *g, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Makes the IUT ready for every kind of arrival from `peer`, with that many receive WRs on each QP.
 * Binds the context `c`, and if the IUT can have them, the region `r` and the UD QP `u`. */
void emit_receiver(struct generator *g, unsigned receive_wrs);

/* Injects one packet of each kind. */
void emit_arrivals(struct generator *g);

/* Posts one WR of each kind, with those further keys. */
void emit_operations(struct generator *g, const char *keys);

/* Has the monitor compare the region `r` with what was written to it. */
void emit_inspection(struct generator *g);

/* A short round of everything, in both roles, to show what an earlier workload has left broken. */
void emit_checkup(struct generator *g);

/* For a while the packets from one group of ports are lost. */
void emit_dead_ports(struct generator *g, unsigned group, const char *stream_op);

/* From here on the peers accept everything, and every WR has to complete. */
void emit_drain(struct generator *g);

#endif
