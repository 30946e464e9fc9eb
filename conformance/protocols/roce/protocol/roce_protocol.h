/* RoCE's reliable connection, as the runner sees it. */
#ifndef ROCE_PROTOCOL_H
#define ROCE_PROTOCOL_H

#include "protocols/interface/protocol.h"
#include "protocols/roce/codec/fields.h"

/* The keys that only its scenarios have. */
enum {
    K_SEND_PSN = FIRST_OWN_KEY,
    K_RECEIVE_PSN,
    K_PATH_MTU,
    K_TIMEOUT,
    K_RETRY_CNT,
    K_MIN_RNR_TIMER,
    K_MAX_RD_ATOMIC,
};

extern const struct protocol roce_protocol;
extern const struct vocabulary roce_vocabulary;
extern const struct rules roce_rules;

struct history *roce_history(const struct packet_log *log);

#endif
