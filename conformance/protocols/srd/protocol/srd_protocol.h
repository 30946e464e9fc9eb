/* SRD, as the runner sees it. */
#ifndef SRD_PROTOCOL_H
#define SRD_PROTOCOL_H

#include "protocols/interface/protocol.h"
#include "protocols/srd/codec/wire.h"

enum {
    F_MARKED = WIRE_FIELD_END, /* the flag of that name, which a scenario sets like a field */
};

/* The keys that only its scenarios have. */
enum {
    K_RANGES = FIRST_OWN_KEY,
    K_EXTENSION,
    K_CONTEXT,
    K_HELD,
    K_LEASE,
    K_SPEED,
    K_FORWARD,
};

extern const struct protocol srd_protocol;
extern const struct vocabulary srd_vocabulary;
extern const struct rules srd_rules;

struct history *srd_history(const struct packet_log *log);

#endif
