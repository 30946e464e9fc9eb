/* A transport that gives virtual time to a command which was written for real time. The supervisor
 * has its packets and its clock, and the other requests go to the command itself. */
#include "channel.h"
#include "common/address.h"
#include "common/text.h"
#include "protocol.h"
#include "transport.h"

/* The command is polled for its events, as in real time. That costs more than all else, so it is
 * done at most this often after packets, and otherwise at about the second rate. */
#define POLL_AFTER_PACKETS (100 * MICROSECOND)
#define POLL_OTHERWISE MILLISECOND

/* Packets that come close together wake it together, as a card's interrupt moderation would. */
#define MODERATION_TIME (100 * MICROSECOND)
enum {
    MODERATION_PACKETS = 8,
};

/* Linux lets a timer be this late too, so that several can fire together. */
#define TIMER_SLACK (50 * MICROSECOND)

struct supervised {
    struct transport base;
    struct transport *inner;
    struct channel *channel; /* the inner transport's, as the supervisor is the channel's */
    struct supervisor *supervisor;
    uint64_t timeout;
    uint16_t own_port;
    bool is_up;         /* what it sends from the start of a reset is lost, as in a power cut */
    uint64_t active_at; /* the time of the latest request, packet or event */
    uint64_t asked_at;
    uint64_t woken_at;
    uint64_t interrupted_at;
    unsigned unseen_packets;    /* it has not run since they came */
    bool has_had_packets;       /* since it was last asked */
    struct srdlab_reply *reply; /* the one in hand */
    unsigned events;
};

static void forward_event(struct srdlab_reply *inner, const struct srdlab_event *event)
{
    struct supervised *self = inner->owner;

    self->events++;
    self->reply->emit(self->reply, event);
}

static void forward_datagram(struct supervised *self, const struct supervisor_datagram *datagram)
{
    struct srdlab_event event = {
        .event = SRDLAB_SENT,
        .address = datagram->peer,
        .source_port = datagram->port,
        .ecn = datagram->ecn,
        .protocol = datagram->protocol == IPPROTO_UDP ? 0 : datagram->protocol,
    };

    event.data.data = g_bytes_get_data(datagram->payload, &event.data.size);
    forward_event(&(struct srdlab_reply){.owner = self}, &event);
}

/* Runs it until it waits. */
static bool settle(struct supervised *self, GError **error)
{
    struct supervisor_datagram datagram;

    self->unseen_packets = 0;
    if (!channel_settle(self->channel, self->timeout, error))
        return false;
    while (supervisor_take(self->supervisor, &datagram)) {
        if (self->is_up)
            forward_datagram(self, &datagram);
        g_bytes_unref(datagram.payload);
    }
    return true;
}

static bool ask(struct supervised *self, const struct srdlab_request *request,
                struct srdlab_reply *reply, GError **error)
{
    *reply = protocol_blank_reply();
    reply->emit = forward_event;
    reply->owner = self;
    self->asked_at = request->now;
    self->has_had_packets = false;
    return self->inner->call(self->inner, request, reply, error) && settle(self, error);
}

static bool poll_for_events(struct supervised *self, uint64_t now, GError **error)
{
    struct srdlab_request poll = protocol_blank_request(SRDLAB_ADVANCE);
    struct srdlab_reply reply;

    poll.now = poll.until = now;
    if (!ask(self, &poll, &reply, error))
        return false;
    self->reply->error = reply.error;
    return true;
}

static uint64_t slack_at(const struct supervised *self, uint64_t now)
{
    return time_since(self->active_at, now) / IDLE_SLACK_DIVISOR;
}

static uint64_t next_poll(const struct supervised *self)
{
    if (self->has_had_packets)
        return self->asked_at + POLL_AFTER_PACKETS;
    return self->asked_at + MAX(POLL_OTHERWISE, slack_at(self, self->asked_at));
}

static uint64_t next_wake(const struct supervised *self)
{
    uint64_t lenient = self->woken_at + slack_at(self, self->woken_at);
    uint64_t timer = supervisor_next(self->supervisor, lenient);
    uint64_t interrupt = self->unseen_packets ? self->interrupted_at + MODERATION_TIME : NEVER;

    return MIN(MIN(next_poll(self), interrupt), MAX(timer, self->woken_at + TIMER_SLACK));
}

static bool wake(struct supervised *self, uint64_t now, GError **error)
{
    if (self->unseen_packets > 0)
        self->interrupted_at = now;
    supervisor_set_time(self->supervisor, now);
    return settle(self, error) && (now < next_poll(self) || poll_for_events(self, now, error));
}

static bool advance(struct supervised *self, const struct srdlab_request *request, GError **error)
{
    struct srdlab_reply *reply = self->reply;
    uint64_t next;

    while (self->events == 0 && !reply->error && (next = next_wake(self)) <= request->until) {
        reply->now = self->woken_at = MAX(next, request->now);
        if (!wake(self, reply->now, error))
            return false;
    }
    if (self->events == 0)
        reply->now = request->until;
    else
        self->active_at = reply->now;
    return true;
}

static bool deliver(struct supervised *self, const struct srdlab_request *request, GError **error)
{
    g_autoptr(GBytes) payload = g_bytes_new_static(request->data.data, request->data.size);
    struct supervisor_datagram datagram = {
        .protocol = request->protocol ? (uint8_t)request->protocol : IPPROTO_UDP,
        .port = request->dest_port == SRDLAB_NONE ? self->own_port : (uint16_t)request->dest_port,
        .peer = request->address,
        .ecn = ecn_from_bits(request->ecn),
        .payload = payload,
    };

    supervisor_set_time(self->supervisor, request->now);
    supervisor_deliver(self->supervisor, &datagram);
    self->has_had_packets = true;
    if (++self->unseen_packets < MODERATION_PACKETS &&
        request->now < self->interrupted_at + MODERATION_TIME)
        return true;
    return wake(self, request->now, error);
}

static bool forward(struct supervised *self, const struct srdlab_request *request, GError **error)
{
    struct srdlab_reply reply;

    if (request->op != SRDLAB_HELLO)
        supervisor_set_time(self->supervisor, request->now);
    if (request->op == SRDLAB_CONFIGURE) {
        self->own_port = request->address.port;
        self->is_up = true;
    }
    /* What it has delivered by now counts, though it may forget to tell at a reset. */
    if (request->op == SRDLAB_RESET && self->is_up) {
        self->is_up = false;
        if (!poll_for_events(self, request->now, error))
            return false;
    }
    if (!ask(self, request, &reply, error))
        return false;
    reply.emit = self->reply->emit;
    reply.owner = self->reply->owner;
    reply.clock = NULL;
    *self->reply = reply;
    return true;
}

/* What it has asked for in vain may be why it has failed. */
static void add_advice(const struct supervised *self, GError **error)
{
    const char *refusal = supervisor_refusal(self->supervisor);
    g_autoptr(GError) cause = g_steal_pointer(error);

    if (cause->code == ERROR_UNSUPPORTED)
        fail(error, "%s" REAL_TIME_ADVICE, cause->message);
    else if (refusal)
        fail_as(error, (enum error_code)cause->code,
                "%s. It has asked for %s, which virtual time lacks" REAL_TIME_ADVICE,
                cause->message, refusal);
    else
        *error = g_steal_pointer(&cause);
}

static bool carry_out(struct supervised *self, const struct srdlab_request *request, GError **error)
{
    if (request->op == SRDLAB_ADVANCE)
        return advance(self, request, error);
    self->active_at = request->now;
    if (request->op == SRDLAB_PACKET)
        return deliver(self, request, error);
    return forward(self, request, error);
}

static bool call(struct transport *transport, const struct srdlab_request *request,
                 struct srdlab_reply *reply, GError **error)
{
    struct supervised *self = (struct supervised *)transport;

    self->reply = reply;
    self->events = 0;
    if (carry_out(self, request, error) && reply->error && supervisor_refusal(self->supervisor))
        protocol_fail_as_refused(reply, ERROR_INPUT, error);
    if (*error)
        add_advice(self, error);
    reply->next = MAX(next_wake(self), MAX(request->now, reply->now));
    return !*error;
}

static char *stderr_tail(struct transport *transport)
{
    return channel_stderr_tail(((struct supervised *)transport)->channel);
}

static void close_transport(struct transport *transport)
{
    struct supervised *self = (struct supervised *)transport;

    self->inner->close(self->inner);
    g_free(self);
}

struct transport *transport_open_supervised(const struct iut_target *target,
                                            const struct srdlab_request *configure, GError **error)
{
    struct supervisor_options options = {
        .command = target->command,
        .address = configure ? configure->address : address_of_host(0, false),
        .mtu = configure ? configure->mtu : USUAL_MTU,
        .seed = configure ? configure->seed : g_random_int(),
        .origin = IUT_CLOCK_ORIGIN,
        .has_shim = !text_is(g_getenv(VIRTUAL_TIME_VARIABLE), "no-shim"),
    };
    struct supervisor *supervisor = supervisor_open(&options, error);

    if (!supervisor)
        return NULL;
    struct supervised *self = g_new0(struct supervised, 1);

    self->base = (struct transport){call, stderr_tail, close_transport, supervisor};
    self->supervisor = supervisor;
    self->channel = channel_of_supervisor(supervisor);
    self->inner = transport_of_channel(self->channel, target->timeout);
    self->timeout = target->timeout;
    return &self->base;
}
