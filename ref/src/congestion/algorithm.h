/* What a congestion control algorithm has to provide. It hears of packets that are sent, timed,
 * delivered and lost, and answers with a window and a rate. controller.c enforces those. */
#ifndef SRD_CONGESTION_ALGORITHM_H
#define SRD_CONGESTION_ALGORITHM_H

#include <srd/srd.h>

/* All that an algorithm decides. */
struct srd_cc_limits {
    uint64_t cwnd;   /* No packet leaves while this many bytes are in flight. It is never 0. */
    float rate;      /* The pacer's rate in bytes a nanosecond, or 0 for no pacing. */
    uint32_t pause;  /* Before its next packet, the pacer also waits for this many bytes' time. */
    bool keeps_path; /* Whether that packet should take the same path as the last one. */
};

/* What stays the same throughout a context. */
struct srd_cc_setup {
    const struct srd_config *config;
    uint32_t ack_delay;  /* The longest that the receiver holds an ACK back, in nanoseconds. */
    uint16_t max_packet; /* The context's largest packet, in bytes. */
    bool has_ecn;        /* Whether the receiver echoes marks. */
};

/* What an algorithm is given with every event. */
struct srd_cc_call {
    void *state; /* The algorithm's own struct. */
    struct srd_cc_limits *limits;
    const struct srd_cc_setup *setup;
    srd_time now;
};

/* What the opening of a context has shown of the network. */
struct srd_handshake {
    srd_time start; /* When the first OPEN left. */
    srd_time rtt;   /* That of the OPEN which was answered. */
    uint32_t lost;  /* The OPENs before that one. */
};

/* The round trip of one transmission. */
struct srd_rtt_sample {
    srd_time rtt;       /* Without the time for which the receiver held the reply. It is not 0. */
    srd_time lag;       /* If a later transmission was answered first, how much quicker that was. */
    uint32_t size;      /* The bytes of the packet's payload. */
    bool shares_path;   /* Whether that later transmission took the same path. */
    bool is_marked;     /* Whether a switch marked it with ECN. */
    uint32_t new_marks; /* The marks of any packets that its reply is the first to tell of. */
    uint32_t spurious_losses; /* How often its packet has wrongly been declared lost since. */
};

/* Only `start` is required. */
struct srd_cc_algorithm {
    void (*start)(const struct srd_cc_call *call, const struct srd_handshake *handshake);
    /* `was_idle` says that the application, and not the limits, has held the sender back. */
    void (*on_send)(const struct srd_cc_call *call, uint32_t size, bool was_idle);
    /* A reply gives at most one sample, before it gives any delivery. */
    void (*on_sample)(const struct srd_cc_call *call, const struct srd_rtt_sample *sample);
    void (*on_delivery)(const struct srd_cc_call *call, uint32_t size);
    void (*on_loss)(const struct srd_cc_call *call, uint32_t size);
};

#endif
