/* What a name stands for while a test runs, and what an IUT was seen to do. */
#ifndef STEPS_RECORD_H
#define STEPS_RECORD_H

#include "runner/testbed/testbed.h"

struct record {
    unsigned about; /* a packet's type, or ABOUT_COMPLETION or ABOUT_RECEIVED */
    const struct codec *codec;
    enum srdlab_op op; /* of a WR */
    struct host *host;
    uint64_t host_starts; /* a handle means nothing after a restart */
    struct host *peer;    /* the other end, if it is one of the hosts */
    uint64_t handle;      /* of a QP, region or WR */
    uint64_t qp;
    uint64_t serial;    /* in the order seen */
    uint64_t first_psn; /* of a packet's context, or NEVER */
    bool destroyed;
    uint64_t state; /* of a QP, as enum srdlab_qp_state */
    bool has_own_cq;
    bool has_failed; /* a QP that takes no more WRs */

    /* Records of other kinds use its fields too. Its body lies in `bytes`. */
    struct wire_packet packet;
    uint64_t members[MEMBER_END - MAX_FIELDS];
    GBytes *bytes;
};

/* Records are counted; this one has one reference. */
struct record *record_new(const struct testbed *testbed, struct host *host, unsigned about);
struct record *record_ref(struct record *record);
void record_unref(void *record); /* takes NULL */

/* NULL for a packet that is malformed. */
struct record *record_of_output(struct testbed *testbed, struct host *host,
                                const struct iut_output *output);

static inline bool record_is_packet(const struct record *record)
{
    return record->about > 0 && record->about < MAX_PACKET_TYPES;
}

/* An absent `immediate` is SRDLAB_NONE. */
uint64_t record_get(const struct record *record, unsigned key);
void record_set(struct record *record, unsigned key, uint64_t value);

/* Takes the bytes, which are the whole of its data. */
void record_set_data(struct record *record, GBytes *bytes);

/* Bytes that tell messages apart. Any eight or more differ from those of another seed. */
GBytes *pattern_new(uint64_t seed, size_t size);

/* Bytes that depend only on their position, for regions and for what the peer answers to a READ. */
GBytes *pattern_at(uint64_t position, size_t size);

static inline struct srdlab_bytes bytes_view(GBytes *bytes)
{
    return (struct srdlab_bytes){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

bool bytes_equal(struct srdlab_bytes a, struct srdlab_bytes b);

#endif
