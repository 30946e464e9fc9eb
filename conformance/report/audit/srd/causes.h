/* Shared by the files that look for the causes in one context. */
#ifndef AUDIT_CAUSES_H
#define AUDIT_CAUSES_H

#include "protocols/srd/flows/flow_tracker.h"
#include "report/audit/common/time_causes.h"
#include "report/audit/common/writing.h"

/* The contexts with data whose capture was not taken near the sender, or that are too many. */
struct blind_spots {
    uint64_t far_from_sender;
    uint64_t without_timeline;
};

/* Takes a context that has been closed. */
void find_causes(struct diagnosis *diagnosis, struct blind_spots *blind,
                 const struct context *context);
void explain_blind_spots(struct diagnosis *diagnosis, const struct blind_spots *blind);

struct analysis {
    struct transfer transfer;
    const struct context *context;
    GArray *ports; /* a copy of the context's, from which an outage's losses are taken out */
    uint64_t lost; /* likewise */
    /* The mean number of packets in flight. Each holds a place in the window while it waits, so by
     * Little's law, their extra waits cost the transfer their sum divided by this. */
    double flight;
    bool has_slow_ports;
    bool has_outage;
};

/* The time that so many packets take at the context's mean rate. */
uint64_t analysis_time_for(const struct analysis *analysis, uint64_t packets);

/* Like transfer_report_loss. The cost is at least the stalls with retransmissions, unless an outage
 * accounts for those. */
void analysis_report_loss(struct analysis *analysis, struct cause cause);

/* port_causes.c */
/* By how much a round trip exceeds the least of those just before it, on a port that is not slow.
 */
double usual_lag(const GArray *ports);
/* Takes the `lost` packets of an outage out of the counts. */
void discount_outage(struct analysis *analysis, uint64_t start, uint64_t end, uint64_t lost);
void find_slow_ports(struct analysis *analysis);
/* Returns false if the losses are spread over the ports as chance would spread them. */
bool find_failing_ports(struct analysis *analysis);

/* outages.c; the context must have a timeline. Returns whether there was one. */
bool find_outage(struct analysis *analysis);

#endif
