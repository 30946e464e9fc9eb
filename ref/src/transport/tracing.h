/* Builds the events of <srd/trace.h>. */
#ifndef SRD_TRANSPORT_TRACING_H
#define SRD_TRANSPORT_TRACING_H

#include "transport/sent_packet.h"

/* Wraps each call of the functions below. Without a callback, all that remains is one branch. */
#define SRD_TRACE(device, call)                           \
    do {                                                  \
        if (__builtin_expect((device)->trace != NULL, 0)) \
            (call);                                       \
    } while (0)

void srd_trace_sent(const struct srd_sent_packet *sent);
void srd_trace_verdict(const struct srd_sent_packet *sent, enum srd_status verdict);
void srd_trace_lost(const struct srd_sent_packet *sent, bool timed_out);
void srd_trace_metrics(const struct srd_outbound *context);
void srd_trace_path(const struct srd_outbound *context, uint32_t path);

#endif
