/* A packet of any protocol as a type, a table of values and a body. In this form a scenario can
 * name any field, and give it any value that fits. */
#ifndef INTERFACE_FIELDS_H
#define INTERFACE_FIELDS_H

#include "common/units.h"

#include <srdlab/iut.h>

enum {
    MAX_PACKET_TYPES = 24, /* a protocol numbers its types from 1 */
    MAX_FIELDS = 34,
    STATUS_SUCCESS = 0, /* in every protocol; it is also the verdict that accepts a packet */
    PEER_QP = 77,       /* the scripted peers' QP, where a scenario names none */
};

/* The fields that come from the verbs, and so are in every protocol. Its own ones follow. */
enum {
    F_PSN,
    F_DEST_QP,
    F_SRC_QP,
    F_QKEY,
    F_IMMEDIATE,
    F_ADDRESS,
    F_RKEY,
    FIRST_OWN_FIELD,
};

/* Fields that the type lacks or reserves are zero. */
struct wire_packet {
    unsigned type;
    uint64_t f[MAX_FIELDS];
    struct srdlab_bytes body;
};

enum unit {
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_TIME,
    UNIT_MICROSECONDS,
    UNIT_MILLISECONDS,
    UNIT_NUMBER, /* from here on a value identifies something, and is not an amount */
    UNIT_HEX,
    UNIT_PSN,
    UNIT_TYPE,
    UNIT_STATUS,
    UNIT_VERDICT,
    UNIT_ECN,
    UNIT_FLAG,
    UNIT_WORD, /* the protocol has a word for each value */
};

/* What a message calls a value. */
struct noun {
    const char *text; /* without an article */
    enum unit unit;
};

struct field {
    const char *name; /* NULL if the protocol has no field with that number */
    uint64_t max;
    struct noun noun;
};

/* A PSN as scenarios and messages give it: "+3". It is absolute if `first_psn` is NEVER. */
struct label wire_psn_name(uint64_t psn, uint64_t first_psn);

/* `names[value]`, or the number if that is NULL or beyond `count`. */
struct label wire_name_among(uint64_t value, const char *const *names, size_t count);

/* Quoted if it is short text, or else its size and first bytes. */
void wire_describe_bytes(GString *line, struct srdlab_bytes bytes);

#endif
