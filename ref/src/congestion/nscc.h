/* NSCC, Network Signal-based Congestion Control: the sender-based algorithm of the Ultra Ethernet
 * specification 1.0, in its form for switches that do not trim packets.
 *
 * It keeps a window, and reads two signals in each ACK: the ECN mark, which leads, and the queueing
 * delay, which lags. It has to be told the link's rate and the base RTT. After a heavy
 * overload, "quick adapt" sets the window to what was delivered. */
#ifndef SRD_CONGESTION_NSCC_H
#define SRD_CONGESTION_NSCC_H

#include "congestion/algorithm.h"

/* Sizes are in bytes, and delays in nanoseconds above the base RTT. */
struct srd_nscc {
    float window;          /* The cwnd, without rounding. */
    float credit;          /* Increases that are yet to be applied, times the window. */
    float delay;           /* That of the latest sample. */
    float average_delay;   /* A moving average of the samples' delays. */
    uint32_t mss;          /* The largest packet sent so far. */
    uint32_t unadjusted;   /* Delivered since the credit was last applied. */
    float uncongested;     /* Delivered in a row without a mark or delay. */
    uint32_t achieved;     /* Delivered in this period of quick adapt. */
    srd_time adjusted_at;  /* When the credit was last applied for the passing of time. */
    srd_time decreased_at; /* It decreases at most once in a base RTT. */
    srd_time period_end;   /* When quick adapt next looks at what was achieved. */
    srd_time adapted_at;   /* Marks of packets sent before this have had their effect. */
    bool is_marked;        /* Whether the latest sample was. */
    bool is_stale;         /* Whether its packet was sent before `adapted_at`. */
    bool saw_overload;     /* Whether this period had a loss or a very long delay. */
};

extern const struct srd_cc_algorithm srd_nscc_algorithm;

#endif
