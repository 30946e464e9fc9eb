/* Tracing: a callback that is told what a device does as a sender, and why.
 *
 * The events follow those of qlog, the logging format of QUIC. They cover the data packets of SRD
 * QPs, and not handshakes, replies or unreliable datagrams. Tracing changes nothing that the device
 * does. */
#ifndef SRD_TRACE_H
#define SRD_TRACE_H

#include <srd/srd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions may add types, so a callback should ignore those that it does not know. */
enum srd_trace_type {
    SRD_TRACE_SENT,    /* A data packet has left, for the first time or again. */
    SRD_TRACE_VERDICT, /* A packet has got its verdict. */
    SRD_TRACE_LOST,    /* A transmission has been declared lost. */
    SRD_TRACE_METRICS, /* A reply has been applied, which may have changed the metrics. */
    SRD_TRACE_PATH,    /* A path has failed, or works again. */
};

/* It only grows at its end. Members that do not apply to an event's type are zero. */
struct srd_trace_event {
    enum srd_trace_type type;
    srd_time time;           /* The latest time that the device was given. */
    struct srd_address peer; /* The receiver. */
    uint64_t token;          /* With the peer, it names the context. */

    /* Every event has the context's metrics, as they are at that moment. */
    uint64_t cwnd;            /* The congestion window, in bytes. */
    uint64_t bytes_in_flight; /* Sent, and neither resolved nor declared lost. */
    uint64_t pacing_rate;     /* In bytes a second, or 0 if the controller does not pace. */
    srd_time smoothed_rtt;    /* This and the next are 0 before the first sample. */
    srd_time latest_rtt;

    /* SENT, VERDICT and LOST describe the packet's latest transmission. */
    uint64_t psn;
    uint32_t attempt; /* 0 for the first transmission. */
    uint32_t size;    /* The bytes of payload that it carries, or that a READ asks for. */
    uint32_t path;    /* PATH has this too. */

    enum srd_status verdict; /* VERDICT: SRD_SUCCESS, or the reason for the rejection. */
    bool timed_out;          /* LOST: its timer expired. Otherwise later packets overtook it. */
    bool marked;             /* METRICS: the reply echoed an ECN mark. */
    uint32_t failures;       /* PATH: its losses and slow replies in a row, counted up to 8. */
};

/* The event is valid only during the call. The function must not call back into the device. */
typedef void srd_trace_fn(void *context, const struct srd_trace_event *event);

/* Replaces any earlier callback. NULL turns tracing off, which is how a device starts. */
void srd_device_set_trace(struct srd_device *device, srd_trace_fn *callback, void *context);

#ifdef __cplusplus
}
#endif

#endif
