/* The monitor is the spec as code. It is told what hosts did and what reached them, and reports
 * each requirement that this breaks. It accepts whatever the spec allows, and knows no
 * implementation.
 *
 * Each host is judged on its own view: that a packet was sent never implies that it arrived. The
 * monitor does no I/O, and its memory is bounded by what is outstanding. */
#ifndef MONITOR_MONITOR_H
#define MONITOR_MONITOR_H

#include "common/profile.h"
#include "protocols/requirements/requirements.h"

#include <srdlab/iut.h>

/* What an observer could see of a host. A rule that needs more is counted as not checkable. */
enum sight {
    SIGHT_PACKETS = 1, /* every packet, at the host itself, since it started */
    SIGHT_CALLS = 2,   /* every call and completion */
    SIGHT_ALL = SIGHT_PACKETS | SIGHT_CALLS,
};

/* A call that the host took (an arriving packet is one), or an output of the host, or with neither
 * the passing of time. A host's first event is `configure`, with timers and capabilities in the
 * reply; a later one is a restart. */
struct event {
    unsigned host; /* small numbers */
    enum sight sight;
    uint64_t earliest;
    uint64_t latest; /* never falls for one host */
    uint64_t frame;  /* of a packet, for messages */
    const struct srdlab_request *request;
    const struct srdlab_reply *reply;
    const struct srdlab_event *output;
};

struct violation {
    const struct requirement *requirement;
    unsigned host; /* means nothing for a packet that was overheard */
    const struct srdlab_address *device;
    uint64_t time;
    uint64_t frame; /* 0 if no packet shows it */
    const char *message;
};

struct tally {
    uint64_t checked; /* times that the rule was put to the test */
    uint64_t not_checkable;
};

struct monitor;
struct observation;
typedef void monitor_report_fn(void *context, const struct violation *violation);

struct monitor *monitor_new(monitor_report_fn *report, void *context);
/* A message whose sender does not report its fate has arrived (status 0), or has been given up. */
typedef void monitor_settle_fn(void *context, unsigned host, uint64_t id, uint64_t status);

/* For the service profile: from now on it judges no packet. A host's `configure` has its
 * `completions` in the reply. */
void monitor_judge_service(struct monitor *monitor, monitor_settle_fn *settle);

/* How many messages were reported as arrived and have not been delivered; and the end of their
 * time. */
uint64_t monitor_owed(const struct monitor *monitor);
void monitor_call_in(struct monitor *monitor, uint64_t now);

void monitor_free(struct monitor *monitor);

/* Reports what the event breaks, and whatever fell due before it and did not happen. */
void monitor_feed(struct monitor *monitor, const struct event *event);

/* For an observer who may be anywhere and miss anything. Reports only what the packet proves
 * together with those in the ledger, which has identified it and not yet recorded it. */
void monitor_overhear(struct monitor *monitor, const struct observation *observation);

struct tally monitor_tally(const struct monitor *monitor, const struct requirement *requirement);

#endif
