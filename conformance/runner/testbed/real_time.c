#include "real_time.h"

#include "common/monotonic.h"
#include "common/text.h"
#include "iut/protocol.h"
#include "taps.h"

#include <inttypes.h>

enum {
    /* The slack is divided by these. */
    QUICKEST_POLL = 16,
    SLOWEST_POLL = 3,
    CATCH_UP_EVERY = 32,
    /* It is multiplied by these. */
    IDLE_POLL = 8,
    STAYS_ACTIVE = 6,
    REQUESTED_RTO_MAX = 12,
    LEAST_RTO_MAX = 4,

    RTOS_IN_A_DEADLINE = 16, /* at least, by SRD-TIME-1 */
    PACKETS_AT_A_TIME = 4096,
};

/* When a host is next asked for its completions. The interval doubles while nothing happens. */
struct poll_timer {
    uint64_t due;
    uint64_t interval;
    uint64_t active_at; /* when the host last did or received something */
};

struct real_time {
    struct backend backend;
    struct real_network *network;
    uint64_t slack;  /* as configured; the recorder's may have been widened */
    uint64_t origin; /* the test's time 0, by monotonic_now; NEVER until the hosts have started */
    uint64_t caught_up_at;
    struct poll_timer polls[MAX_HOSTS];

    bool widens_slack;
    uint64_t longest_stall; /* among those for which the slack was not widened */
    uint64_t drops_at_start;

    struct queue_counts kernel_counts;
    struct taps *taps;
};

static struct real_time *self_of(struct backend *backend)
{
    return (struct real_time *)backend;
}

static bool is_stopped(const struct real_time *self)
{
    return status_is_stopped(self->backend.parts.status);
}

static bool has_own_packets(const struct backend_parts *parts)
{
    return iut_identity(parts->hosts[HOST_IUT].iut)->profile == PROFILE_SERVICE;
}

static uint64_t elapsed(const struct real_time *self)
{
    return time_since(self->origin, monotonic_now());
}

static void move_clock_to(struct real_time *self, uint64_t time)
{
    struct clock *clock = self->backend.parts.clock;

    clock->now = MAX(clock->now, time);
}

static void note_stall(struct real_time *self, uint64_t length, bool is_expected)
{
    struct recorder *recorder = self->backend.parts.recorder;

    if (self->widens_slack || is_expected)
        recorder->slack = MAX(recorder->slack, length + self->slack / 2);
    else
        self->longest_stall = MAX(self->longest_stall, length);
}

/* Whatever a host has just done or received may bring a completion. */
static void poll_soon(struct real_time *self, const struct host *host)
{
    struct poll_timer *poll = &self->polls[host->index];

    poll->active_at = self->backend.parts.clock->now;
    poll->interval = self->slack / QUICKEST_POLL;
    poll->due = MIN(poll->due, poll->active_at + poll->interval);
}

static void schedule_poll(struct real_time *self, const struct host *host)
{
    struct poll_timer *poll = &self->polls[host->index];
    uint64_t now = self->backend.parts.clock->now;
    uint64_t active_until = poll->active_at + STAYS_ACTIVE * self->slack + 2 * host->timers.latency;
    bool is_idle = host->pending == 0 && now > active_until;

    poll->due = now + (is_idle ? IDLE_POLL * self->slack : poll->interval);
    poll->interval = MIN(2 * poll->interval, self->slack / SLOWEST_POLL);
}

/* A host that is down is not judged, but its last packets still travel. */
static void take_output(struct real_time *self, struct host *host, const struct iut_output *output)
{
    host->clock = self->backend.parts.clock->now;
    if (host->is_down || recorder_add_output(self->backend.parts.recorder, host, output))
        backend_forward(&self->backend, host, output);
}

static void take_sent_packet(struct real_time *self, struct host *host,
                             const struct medium_packet *packet)
{
    g_autoptr(GBytes) bytes = g_bytes_new(packet->data.data, packet->data.size);
    struct iut_output output = {{SRDLAB_SENT, packet->to, .source_port = packet->from.port,
                                 .ecn = packet->ecn, .protocol = packet->protocol},
                                bytes};

    output.event.data = (struct srdlab_bytes){g_bytes_get_data(bytes, NULL), packet->data.size};
    take_output(self, host, &output);
}

static void take_packet(struct real_time *self, const struct medium_packet *packet)
{
    const struct backend_parts *parts = &self->backend.parts;
    struct host *host = &parts->hosts[packet->host];

    if (packet->was_corrupted) {
        fabric_counts(parts->fabric)->corrupted++;
        return;
    }
    if (!host->iut || self->origin == NEVER)
        return;
    note_stall(self, time_since(packet->time, monotonic_now()), false);
    move_clock_to(self, time_since(self->origin, packet->time));
    poll_soon(self, host);
    if (self->network->router)
        taps_count(self->taps, packet, fabric_counts(parts->fabric));
    if (packet->protocol && !self->backend.kernel_counts) {
        if (!is_stopped(self))
            real_network_refuse_protocol(packet->protocol, &parts->status->error);
    } else if (!packet->is_arrival) {
        take_sent_packet(self, host, packet);
    } else if (!host->is_down) {
        struct srdlab_request arrival =
            backend_packet(host, &packet->from, packet->to.port, packet->data, packet->ecn);

        arrival.protocol = packet->protocol;
        recorder_add_arrival(parts->recorder, host, &arrival);
    }
}

/* One from each medium in turn, so that no host's packets run far ahead of another's. */
static void take_packets(struct real_time *self)
{
    const struct real_network *network = self->network;
    uint64_t empty = 0; /* a bit for each medium */
    struct medium_packet packet;

    for (unsigned turn = 0; turn < PACKETS_AT_A_TIME; turn++) {
        bool took = false;

        for (unsigned i = 0; i < network->media_count && !is_stopped(self); i++) {
            if (empty >> i & 1 || !medium_receive(network->media[i], &packet)) {
                empty |= UINT64_C(1) << i;
                continue;
            }
            take_packet(self, &packet);
            took = true;
        }
        if (!took)
            return;
    }
}

/* On a network of its own the IUT says where it is, and on no other. */
static bool learn_address(struct real_time *self, const struct host *host,
                          const struct srdlab_reply *reply)
{
    GError **error = &self->backend.parts.status->error;
    bool has_address = reply->address.port != 0;

    if (self->backend.sees_packets)
        return !has_address ||
               fail(error, "the IUT gives an address of its own, so it takes only --fabric own");
    if (!has_address)
        return fail(error,
                    "the IUT gives no address of its own in 'configure', which --fabric own needs");
    self->network->of_host[host->index]->as_peer[host->index] = reply->address;
    return true;
}

/* iut_call, translating between the scenario's addresses and the real ones. */
static const GArray *call_iut(struct real_time *self, const struct host *host,
                              struct srdlab_request request, struct srdlab_reply *reply)
{
    const struct medium *medium = self->network->of_host[host->index];
    GError **error = &self->backend.parts.status->error;
    enum srdlab_op op = request.op;

    if (op == SRDLAB_CONFIGURE)
        request.address = medium->own[host->index];
    if (op == SRDLAB_CONNECT || op == SRDLAB_CONNECT_QP)
        request.address = medium_to_real(medium, request.address);
    if (op == SRDLAB_CONNECT && address_equal(&request.address, &medium->own[host->index])) {
        fail_as(error, ERROR_UNSUPPORTED, "what a host sends to itself does not show on its link");
        return NULL;
    }
    uint64_t start = elapsed(self);
    const GArray *outputs = iut_call(host->iut, &request, reply, error);

    note_stall(self, elapsed(self) - start, op == SRDLAB_CONFIGURE || op == SRDLAB_RESET);
    if (!outputs || (op == SRDLAB_CONFIGURE && !learn_address(self, host, reply)))
        return NULL;
    for (guint i = 0; i < outputs->len; i++) {
        struct srdlab_event *event = &AT(outputs, struct iut_output, i)->event;

        event->address = medium_to_logical(medium, event->address);
    }
    if (op != SRDLAB_ADVANCE || outputs->len > 0)
        poll_soon(self, host);
    schedule_poll(self, host);
    return outputs;
}

/* The relay would count no packet of an IUT that goes round it. One may open its sockets late, so
 * this looks at each of its calls, until its first datagram shows. */
static void check_relay(const struct real_time *self, const struct host *host,
                        const GArray *outputs)
{
    const struct backend_parts *parts = &self->backend.parts;

    if (host->frames > 0 || !self->backend.sees_packets || self->backend.kernel_counts ||
        !has_own_packets(parts) || is_stopped(self))
        return;
    real_network_check_protocols(self->network, &parts->status->error);
    for (guint i = 0; i < outputs->len && !is_stopped(self); i++) {
        if (AT(outputs, struct iut_output, i)->event.event == SRDLAB_RECEIVED)
            fail(&parts->status->error,
                 "host %s delivered a message though srdlab relayed no datagram to it, "
                 "so the IUT goes round the relay; use --fabric sim or netem",
                 host->name);
    }
}

static bool call_and_record(struct real_time *self, struct host *host,
                            struct srdlab_request *request, struct srdlab_reply *reply)
{
    struct recorder *recorder = self->backend.parts.recorder;

    if (!recorder_begin_call(recorder, host, request))
        return false;
    const GArray *outputs = call_iut(self, host, *request, reply);

    recorder_end_call(recorder, host, request, reply, outputs != NULL);
    if (!outputs)
        return false;
    if (request->op == SRDLAB_RESET) {
        recorder_add_last_outputs(recorder, host, outputs);
        return !is_stopped(self);
    }
    /* A packet that caused one of the outputs has to reach the monitor first. */
    if (outputs->len > 0)
        take_packets(self);
    check_relay(self, host, outputs);
    for (guint i = 0; i < outputs->len && !is_stopped(self); i++)
        take_output(self, host, AT(outputs, struct iut_output, i));
    return !is_stopped(self);
}

static bool can_be_polled(const struct host *host)
{
    return host->iut && !host->is_down;
}

/* Brings the clock up to date, with the packets and completions that came meanwhile. */
static void catch_up(struct real_time *self)
{
    const struct backend_parts *parts = &self->backend.parts;
    uint64_t now = self->caught_up_at = elapsed(self);

    take_packets(self);
    for (unsigned i = 0; i < parts->scenario->hosts; i++) {
        if (!can_be_polled(&parts->hosts[i]) || self->polls[i].due > now)
            continue;
        struct srdlab_request poll = protocol_blank_request(SRDLAB_ADVANCE);
        struct srdlab_reply reply = protocol_blank_reply();

        /* A completion is seen when it is asked for, so it is late by as much as the poll is. */
        note_stall(self, now - self->polls[i].due, false);
        move_clock_to(self, time_since(self->slack / 2, now));
        poll.until = parts->clock->now;
        call_and_record(self, &parts->hosts[i], &poll, &reply);
    }
    move_clock_to(self, now);
}

static bool call(struct backend *backend, struct host *host, struct srdlab_request *request,
                 struct srdlab_reply *reply)
{
    struct real_time *self = self_of(backend);
    uint64_t now = elapsed(self);

    if (is_stopped(self))
        return false;
    if (now > self->caught_up_at + self->slack / CATCH_UP_EVERY)
        catch_up(self);
    else
        move_clock_to(self, now);
    if (request->op == SRDLAB_ADVANCE)
        request->until = backend->parts.clock->now;
    return call_and_record(self, host, request, reply);
}

/* It polls no host, or a backlog in the network model would cost a round of polls for each packet.
 */
static void deliver(struct backend *backend, struct host *host, struct srdlab_request *packet)
{
    struct real_time *self = self_of(backend);
    uint64_t now = elapsed(self);
    uint64_t port = packet->dest_port != SRDLAB_NONE ? packet->dest_port : host->address.port;

    take_packets(self);
    move_clock_to(self, now);
    if (is_stopped(self) || host->is_down)
        return;
    medium_send(self->network->of_host[host->index], host->index, &packet->address, (uint16_t)port,
                packet->data, ecn_from_bits(packet->ecn));
    poll_soon(self, host);
    recorder_add_arrival(backend->parts.recorder, host, packet);
}

static void step(struct backend *backend, uint64_t until)
{
    struct real_time *self = self_of(backend);
    const struct real_network *network = self->network;
    int descriptors[MEDIUM_MAX_HOSTS];

    for (unsigned i = 0; i < network->media_count; i++)
        descriptors[i] = network->media[i]->descriptor;
    for (unsigned i = 0; i < backend->parts.scenario->hosts; i++) {
        if (can_be_polled(&backend->parts.hosts[i]))
            until = MIN(until, self->polls[i].due);
    }
    uint64_t start = elapsed(self);

    if (until > start)
        monotonic_wait(descriptors, network->media_count, self->origin + until);
    note_stall(self, time_since(MAX(start, until), elapsed(self)), false);
    catch_up(self);
}

/* Has tc(8) change the kernel's queues and read their counters. The test goes on meanwhile. */
static void commit_queues(struct backend *backend)
{
    struct real_time *self = self_of(backend);
    struct queues *queues = self->network->queues;
    GError **error = &backend->parts.status->error;

    if (!backend->kernel_counts || *error || !queues_commit(queues, error))
        return;
    while (queues_are_busy(queues) && !is_stopped(self))
        backend_run(backend, backend->parts.clock->now + MILLISECOND, NULL, NULL);
    queues_finish(queues, fabric_counts(backend->parts.fabric), &self->kernel_counts,
                  *error ? NULL : error);
}

static void change_network(struct backend *backend, const struct statement *step, uint64_t mtu)
{
    struct queues *queues = self_of(backend)->network->queues;
    GError **error = &backend->parts.status->error;

    if (!backend->kernel_counts) {
        backend_change_model(backend, step, mtu);
    } else if (step->verb == DO_NETEM) {
        queues_set(queues, step->place, step->netem);
    } else if (step->verb == DO_PATH_MTU) {
        queues_set_mtu(queues, mtu, error);
    } else {
        queues_heal(queues);
        queues_set_mtu(queues, ROUTER_MTU, error);
    }
    commit_queues(backend);
}

/* Nothing reaches a host while it is down, since the monitor could not tell whether a packet came
 * before the restart or after it. The host counts as up for as long as the kernel might deliver. */
static void set_down(struct real_time *self, struct host *host, bool is_down)
{
    host->is_down = false;
    if (self->backend.kernel_counts)
        queues_block(self->network->queues, host->index, is_down);
    commit_queues(&self->backend);
    host->is_down = is_down;
}

static void cut_off(struct backend *backend, struct host *host)
{
    if (backend->kernel_counts)
        queues_block(self_of(backend)->network->queues, host->index, true);
    commit_queues(backend);
}

/* After the reset it waits for the host's last packets, and runs no scheduled event meanwhile. */
static bool stop_host(struct backend *backend, struct host *host)
{
    struct real_time *self = self_of(backend);
    const struct clock *clock = backend->parts.clock;
    struct srdlab_request reset = protocol_blank_request(SRDLAB_RESET);
    struct srdlab_reply reply = protocol_blank_reply();

    set_down(self, host, true);
    call(backend, host, &reset, &reply);
    for (uint64_t until = clock->now + self->slack; clock->now < until && !is_stopped(self);)
        step(backend, until);
    return !is_stopped(self);
}

static void resume_host(struct backend *backend, struct host *host)
{
    set_down(self_of(backend), host, false);
}

/* A test takes as long as the timers, so it asks for the shortest that the slack allows. */
static struct srdlab_timers choose_timers(const struct real_time *self, const struct host *host,
                                          const struct srdlab_timers *requested)
{
    struct srdlab_timers timers = backend_merge_timers(iut_identity(host->iut)->timers, requested);

    timers.rto_max = MAX(requested->rto_max, REQUESTED_RTO_MAX * self->slack);
    timers.deadline = MAX(requested->deadline, RTOS_IN_A_DEADLINE * timers.rto_max);
    timers.idle = MAX(requested->idle, 2 * timers.deadline);
    return timers;
}

static bool configure_host(struct backend *backend, struct host *host,
                           struct srdlab_request *configure, struct srdlab_reply *reply)
{
    struct real_time *self = self_of(backend);

    configure->timers = choose_timers(self, host, &configure->timers);
    if (!call(backend, host, configure, reply))
        return false;
    reply->timers.latency += self->slack;
    return true;
}

static void start_clock(struct backend *backend)
{
    self_of(backend)->origin = monotonic_now();
}

static void note_delay(struct backend *backend, uint64_t delay)
{
    note_stall(self_of(backend), delay, false);
}

static void free_backend(struct backend *backend)
{
    taps_free(self_of(backend)->taps);
    g_free(backend);
}

static const struct backend_ops ops = {
    .call = call,
    .deliver = deliver,
    .stop_host = stop_host,
    .configure_host = configure_host,
    .step = step,
    .change_network = change_network,
    .free = free_backend,
    .cut_off = cut_off,
    .resume_host = resume_host,
    .start_clock = start_clock,
    .note_delay = note_delay,
    .update_counts = commit_queues,
};

struct backend *real_time_new(struct backend_parts parts, struct real_network *network,
                              bool widens_slack)
{
    const struct scenario *scenario = parts.scenario;
    struct layout layout = {scenario->hosts,
                            .has_network = scenario->has_network,
                            .paths = scenario->paths,
                            .mtu = scenario->mtu,
                            .has_own_packets = has_own_packets(&parts),
                            .shares_a_card = scenario->protocol->profile == PROFILE_ROCE,
                            .readdress = scenario->protocol->codec->readdress};
    struct real_time *self = g_new0(struct real_time, 1);

    self->backend = (struct backend){&ops, parts, .is_real_time = true,
                                     .sees_packets = !network->options.is_external};
    if (network->router && scenario->has_network)
        self->backend.kernel_counts = &self->kernel_counts;
    self->network = network;
    self->origin = NEVER;
    self->slack = parts.recorder->slack = network->options.slack;
    self->widens_slack = widens_slack;
    self->taps = taps_new();
    for (unsigned i = 0; i < scenario->hosts; i++)
        layout.addresses[i] = parts.hosts[i].address;
    if (real_network_lay_out(network, &layout, &parts.status->error))
        self->drops_at_start = real_network_drops(network);
    return &self->backend;
}

char *real_time_check_timers(uint64_t slack, const struct srdlab_timers *timers)
{
    bool deadline_too = timers->deadline < RTOS_IN_A_DEADLINE * (LEAST_RTO_MAX * slack);

    if (timers->rto_max >= LEAST_RTO_MAX * slack)
        return NULL;
    return g_strdup_printf("the IUT's rto_max (%s)%s is too short for the runner's slack of %s",
                           units_show_time(timers->rto_max).text,
                           deadline_too ? ", like its deadline," : "", units_show_time(slack).text);
}

char *real_time_disturbance(const struct backend *backend)
{
    const struct real_time *self = (const struct real_time *)backend;
    uint64_t drops = real_network_drops(self->network) - self->drops_at_start;

    if (drops > 0)
        return g_strdup_printf("%" PRIu64 " packets were lost in socket or capture buffers", drops);
    if (self->longest_stall > self->slack)
        return g_strdup_printf("the runner stalled for %s, and its slack is %s",
                               units_show_brief_time(self->longest_stall).text,
                               units_show_time(self->slack).text);
    return real_time_check_timers(self->slack, &backend->parts.hosts[HOST_IUT].timers);
}
