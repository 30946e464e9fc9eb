/* A back end carries calls and packets to the IUTs, and makes time pass. There are two. The virtual
 * one (virtual_time.h) advances the IUTs' clocks itself. The real-time one (real_time.h) polls IUTs
 * that have clocks and sockets of their own. Both tell the recorder of all that happens. */
#ifndef TESTBED_BACKEND_H
#define TESTBED_BACKEND_H

#include "network/real/queues.h"
#include "recorder.h"

/* The parts of the testbed that a back end works on. It owns none of them. */
struct backend_parts {
    const struct scenario *scenario;
    struct host *hosts;
    struct clock *clock;
    struct test_status *status;
    struct recorder *recorder;
    struct fabric *fabric; /* the network model */
};

/* Each implementation has this as its first member. */
struct backend {
    const struct backend_ops *ops;
    struct backend_parts parts;
    bool is_real_time;
    bool sees_packets; /* false if the IUTs use a network of their own */
    /* NULL unless the kernel's netem carries the packets, in place of the model. */
    const struct queue_counts *kernel_counts;
};

/* Those that give a bool give false once the test has stopped. */
struct backend_ops {
    /* Makes one call of the adapter protocol, and deals with its outputs. */
    bool (*call)(struct backend *backend, struct host *host, struct srdlab_request *request,
                 struct srdlab_reply *reply);

    /* Makes a `packet` request's datagram reach the host now. */
    void (*deliver)(struct backend *backend, struct host *host, struct srdlab_request *packet);

    /* Makes the `reset` call with which a restart begins. It may mark the host as down. */
    bool (*stop_host)(struct backend *backend, struct host *host);

    /* Makes a `configure` call. The request has the timers that the scenario asks for, and 0 for
     * those that the back end is to choose. */
    bool (*configure_host)(struct backend *backend, struct host *host,
                           struct srdlab_request *configure, struct srdlab_reply *reply);

    /* Moves the clock on until an IUT does something, and at most to that time. */
    void (*step)(struct backend *backend, uint64_t until);

    /* Carries out a step that changes the network. `mtu` is that of `pathmtu`. */
    void (*change_network)(struct backend *backend, const struct statement *step, uint64_t mtu);

    void (*free)(struct backend *backend);

    /* Virtual time has no need of these, and leaves them NULL. */
    void (*cut_off)(struct backend *backend, struct host *host);     /* from the kernel's netem */
    void (*resume_host)(struct backend *backend, struct host *host); /* one that is down */
    void (*start_clock)(struct backend *backend);                /* once all hosts have started */
    void (*note_delay)(struct backend *backend, uint64_t delay); /* an event runs that late */
    void (*update_counts)(struct backend *backend);              /* of the network */
};

/* The event loop. Runs until the condition holds, and then gives true; or until that time, or until
 * the test stops. The condition may be NULL. */
bool backend_run(struct backend *backend, uint64_t until, clock_condition_fn *holds, void *context);

/* The rest is for the implementations. */

/* `from` has the UDP source port, and `port` is the destination's. */
struct srdlab_request backend_packet(const struct host *host, const struct srdlab_address *from,
                                     uint16_t port, struct srdlab_bytes datagram,
                                     enum ecn_codepoint ecn);

/* Hands an output to the network model, if it is a packet that the model carries. */
void backend_forward(const struct backend *backend, const struct host *host,
                     const struct iut_output *output);

/* `change_network` for the network model. */
void backend_change_model(struct backend *backend, const struct statement *step, uint64_t mtu);

/* The timers of `requested`, with those of `own` where it has 0. */
struct srdlab_timers backend_merge_timers(struct srdlab_timers own,
                                          const struct srdlab_timers *requested);

#endif
