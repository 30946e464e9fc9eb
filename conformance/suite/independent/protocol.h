/* The numbers that the specification fixes. */
#ifndef PROTOCOL_H
#define PROTOCOL_H

#include <stdint.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

/* The bounds of timers.md */
#define DEADLINE_LEAST (100 * MILLISECOND)
#define DEADLINE_GREATEST (60 * SECOND)
#define IDLE_GREATEST (3600 * SECOND)
#define RTO_MAX_LEAST MILLISECOND
#define RTO_MAX_PER_DEADLINE 16
#define DELAYS_PER_RTO_MAX 4
#define ACK_DELAY_GREATEST (10 * MILLISECOND)
#define RNR_LEAST (10 * MICROSECOND)
#define RNR_GREATEST SECOND

#define FIRST_PSN_LIMIT (UINT64_C(1) << 62)
#define PSN_LIMIT (UINT64_C(1) << 63)

enum {
    BODY_GREATEST = 8928,
    RANGES_GREATEST = 64,
    WINDOW_GREATEST = 32768,
    MAX_PACKET_LEAST = 1232,
    RDMA_GREATEST = 1 << 30,
    PORTS_GREATEST = 256, /* as many as `path` can label */
    FIRST_FLIGHT_PACKETS = 256,
    FIRST_FLIGHT_BYTES = 512 * 1024,
    RNR_RETRY_FOREVER = 7,
};

/* A verdict has the number of the status that it leads to. */
enum status {
    STATUS_SUCCESS = 0,
    STATUS_FLUSHED = 1,
    STATUS_UNSUPPORTED = 3,
    STATUS_INVALID_AH = 4,
    STATUS_INVALID_LKEY = 5,
    STATUS_TOO_LONG = 6,
    STATUS_BAD_RKEY = 7,
    STATUS_RESET = 8,
    STATUS_BAD_QP = 9,
    STATUS_RNR = 10,
    STATUS_TOO_SHORT = 11,
    STATUS_BAD_RESPONSE = 12,
    STATUS_UNRESPONSIVE = 13,
    STATUS_NO_AH = 14,
    STATUS_UNREACHABLE = 15,
    STATUS_MISMATCH = 18,
};

enum codepoint {
    CODEPOINT_NOT_ECT = 0,
    CODEPOINT_ECT0 = 2,
    CODEPOINT_CE = 3,
};

static inline uint64_t percent_of(uint64_t value, uint64_t percent)
{
    return value * percent / 100;
}

#endif
