/* A context's congestion controller: all that the transport sees of congestion control.
 *
 * The configuration chooses one algorithm (algorithm.h), which sets a window and a rate. This
 * module holds the sender to them, and backs off when no replies come, whatever the algorithm. */
#ifndef SRD_CONGESTION_CONTROLLER_H
#define SRD_CONGESTION_CONTROLLER_H

#include "congestion/fixed_window.h"
#include "congestion/nscc.h"
#include "congestion/rate_control.h"
#include "congestion/rtt.h"

struct srd_cc {
    struct srd_cc_setup setup;
    struct srd_cc_limits limits; /* What the algorithm allows. */
    uint64_t bytes_in_flight;    /* Sent, and neither resolved nor declared lost. */
    srd_time paced_from;         /* When the pacer had the last packet due. */
    srd_time silent_since;       /* The first transmission since the last reply, or SRD_NEVER. */
    srd_time backed_off_until;   /* While no replies come, when the next packet may go. Else 0. */
    uint32_t last_size;          /* The last packet's size, which sets the gap after it. */
    bool ran_out;                /* Whether the sender has had nothing to send since then. */
    bool impaired;               /* Whether no reply has come for several RTOs. */
    union {
        struct srd_rate_control rate_control;
        struct srd_nscc nscc;
        struct srd_fixed_window fixed_window;
    } state;
};

void srd_cc_init(struct srd_cc *cc, struct srd_cc_setup setup, srd_time now,
                 const struct srd_handshake *handshake);

/* Returns when the next packet may go, or SRD_NEVER if only a reply or a loss can make room. The
 * pacer leaves no more than `longest_gap` after the last packet. */
srd_time srd_cc_next_send(const struct srd_cc *cc, srd_time longest_gap);

/* The most bytes that should leave in a row on one path. */
uint64_t srd_cc_burst_room(const struct srd_cc *cc);

/* Whether it is backing off because no replies come. */
static inline bool srd_cc_is_silent(const struct srd_cc *cc)
{
    return cc->backed_off_until != 0;
}

/* Reports that there is nothing to send, so a low delivery rate may not be the network's doing. */
static inline void srd_cc_on_idle(struct srd_cc *cc)
{
    cc->ran_out = true;
}

/* Puts `size` bytes in flight. Returns true if the context has just become impaired. */
bool srd_cc_on_send(struct srd_cc *cc, const struct srd_rtt *rtt, srd_time now, uint32_t size);

/* Takes bytes out of flight, whether they were delivered, lost or given up. */
void srd_cc_release(struct srd_cc *cc, uint32_t size);

/* Any reply ends a silence, even one that brings no news. */
void srd_cc_on_reply(struct srd_cc *cc);

/* These tell the algorithm. They do not release the packet's bytes. */
void srd_cc_on_sample(struct srd_cc *cc, srd_time now, const struct srd_rtt_sample *sample);
void srd_cc_on_delivery(struct srd_cc *cc, srd_time now, uint32_t size);
void srd_cc_on_loss(struct srd_cc *cc, srd_time now, uint32_t size);

#endif
