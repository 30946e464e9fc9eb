/* The keys of "key=value" arguments that a protocol adds to those that all scenarios have. */
#ifndef INTERFACE_OWN_KEYS_H
#define INTERFACE_OWN_KEYS_H

#include <stdint.h>

/* A protocol numbers its own keys from the first. runner/scenario/keys.h has those below. */
enum {
    FIRST_OWN_KEY = 112,
    KEY_END = FIRST_OWN_KEY + 8,
};

/* What a key takes. From IS_HOST on it is a name, bound to such a thing. */
enum sort {
    IS_NUMBER,
    IS_TIME,
    IS_BYTES,
    IS_RANGES,
    IS_WORD,
    IS_HOST,
    IS_QP,
    IS_REGION,
    IS_WR,
    IS_PACKET,
    IS_EVENT,
    IS_WRAP,
};

struct key_definition {
    const char *name; /* NULL if there is no key with that number */
    enum sort sort;
    uint64_t max;
};

#endif
