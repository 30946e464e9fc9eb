/* The back ends tell the recorder of every call to an IUT, and of every packet and completion. It
 * passes each on to the journal, the monitor, the statistics and the scenario, in that order. It
 * never calls an IUT itself. */
#ifndef TESTBED_RECORDER_H
#define TESTBED_RECORDER_H

#include "clock.h"
#include "explain.h"
#include "journal.h"
#include "protocols/monitor/monitor.h"
#include "statistics.h"
#include "status.h"

/* Shows the scenario a packet or a completion. It may schedule events, but not call a host. */
typedef void recorder_observer_fn(void *observer, struct host *host,
                                  const struct iut_output *output);

struct recorder_options {
    const struct scenario *scenario;
    enum profile profile;
    struct host *hosts;
    const struct clock *clock;
    struct test_status *status; /* gets the monitor's findings */
    bool keeps_journal;
    bool sees_packets; /* false if the IUTs use a network of their own */
    recorder_observer_fn *observe;
    void *observer;
};

struct recorder {
    struct recorder_options options;
    struct journal *journal; /* NULL unless it keeps one */
    struct check_log *check_log;
    struct monitor *monitor; /* of the profile */
    struct statistics statistics;
    struct evidence *evidence;          /* NULL but in the service profile */
    const struct srdlab_event *in_hand; /* the event that the monitor is being told of, or NULL */
    uint64_t slack;           /* how much earlier than it was seen anything may have happened */
    uint64_t fingerprint;     /* in the service profile, a hash of all outputs and their times */
    uint64_t calls;           /* to all IUTs */
    uint64_t outputs;         /* from all IUTs */
    uint64_t outputs_allowed; /* by the work that they were given; more is a flood */
    uint64_t retry_rate;      /* further outputs in a millisecond, by the shortest rnr_max */
};

struct recorder *recorder_new(const struct recorder_options *options);
void recorder_free(struct recorder *recorder);

/* Takes the finding's message. */
void recorder_add_finding(struct recorder *recorder, struct finding finding);

/* Before a call. Sets `now` in the request. False if the test has stopped. */
bool recorder_begin_call(struct recorder *recorder, struct host *host,
                         struct srdlab_request *request);

/* After a call, and before its outputs. `was_answered` is false if it set the status's error. */
void recorder_end_call(struct recorder *recorder, struct host *host,
                       const struct srdlab_request *request, struct srdlab_reply *reply,
                       bool was_answered);

/* A `packet` request that reached the host over a real network, and so without a call. */
void recorder_add_arrival(struct recorder *recorder, struct host *host,
                          struct srdlab_request *packet);

/* Something that the host did at the time on its clock. False if the test stopped at it. */
bool recorder_add_output(struct recorder *recorder, struct host *host,
                         const struct iut_output *output);

/* The outputs in the reply to a `reset`. In the service profile they count, but for any packets,
 * which a power cut would lose. */
void recorder_add_last_outputs(struct recorder *recorder, struct host *host, const GArray *outputs);

/* Starts the counts of a scenario again. */
void recorder_mark(struct recorder *recorder);

/* A packet that the network model dropped. The monitor is not told, since no host could know. */
void recorder_add_drop(struct recorder *recorder, const struct fabric_drop *drop);

/* Tells the monitor that time has passed, so that it finds what is overdue. */
void recorder_tick(struct recorder *recorder);

#endif
