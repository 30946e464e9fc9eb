#include "iut.h"

#include "common/ecn.h"
#include "common/extensions.h"
#include "common/text.h"
#include "common/units.h"
#include "iut/supervisor/supervisor.h"
#include "protocol.h"
#include "transport.h"
#include "usage.h"

#include <inttypes.h>
#include <string.h>

#define BROKE(error, ...) fail_as(error, ERROR_IUT_BROKE, __VA_ARGS__)

enum {
    MAX_UDP_PAYLOAD = 65507,
    MAX_ROCE_QP = (1 << 24) - 1,
    MAX_BYTES_IN_A_REPLY = 4 * PROTOCOL_MAX_LINE,
};

struct iut {
    struct transport *transport;
    struct iut_target target; /* its strings are the caller's */
    struct iut_identity identity;
    GArray *outputs;
    size_t output_bytes;
    bool flooded;
    struct usage usage;
};

/* RoCE's timers are attributes of each QP. These only say how long the runner waits. */
static const struct srdlab_timers roce_timers = {
    .deadline = 2 * SECOND,
    .idle = 10 * SECOND,
    .rto_max = 100 * MILLISECOND,
};

static void clear_output(void *pointer)
{
    g_bytes_unref(((struct iut_output *)pointer)->bytes);
}

static void collect(struct srdlab_reply *reply, const struct srdlab_event *event)
{
    struct iut *iut = reply->owner;

    iut->output_bytes += event->data.size;
    iut->flooded |=
        iut->outputs->len == PROTOCOL_MAX_EVENTS || iut->output_bytes > MAX_BYTES_IN_A_REPLY;
    if (iut->flooded)
        return;
    struct iut_output output = {protocol_copy_event(event, iut->identity.capabilities),
                                g_bytes_new(event->data.data, event->data.size)};

    if (iut->identity.host == IUT_SUPERVISED && event->event == SRDLAB_SENT) {
        output.event.ecn = event->ecn;
        output.event.protocol = event->protocol;
    }
    output.event.data.data = g_bytes_get_data(output.bytes, NULL);
    g_array_append_val(iut->outputs, output);
}

static bool check_event(const struct iut *iut, const struct srdlab_event *event, GError **error)
{
    bool is_wire = iut->identity.profile == PROFILE_WIRE;

    if ((unsigned)event->event >
        (iut->identity.profile == PROFILE_SERVICE ? SRDLAB_LOST : SRDLAB_RECEIVED))
        return BROKE(error, "gave an event of an unknown kind");
    if (event->event == SRDLAB_SENT && iut->identity.host == IUT_SUPERVISED)
        return true; /* the kernel has made it */
    if (event->event == SRDLAB_SENT && (event->source_port == 0 || event->source_port > UINT16_MAX))
        return BROKE(error, "sent a datagram from port %" PRIu64, event->source_port);
    if (event->event == SRDLAB_SENT && event->data.size > MAX_UDP_PAYLOAD)
        return BROKE(error, "sent a datagram of %zu bytes, more than UDP holds", event->data.size);
    if (event->ecn > ECN_CE)
        return BROKE(error, "sent a datagram whose \"ecn\" is %" PRIu64 ", and not from 0 to 3",
                     event->ecn);
    if (is_wire && event->event == SRDLAB_RECEIVED && event->status == 0 &&
        (event->address.port == 0 || event->src_qp > UINT16_MAX))
        return BROKE(error, "gave a \"received\" event without \"address\" or \"src_qp\"");
    return true;
}

static bool check_clock(const struct iut *iut, const struct srdlab_request *request,
                        struct srdlab_reply *reply, GError **error)
{
    if (request->op != SRDLAB_ADVANCE || iut->identity.is_wall)
        reply->now = request->now;
    else if (reply->now < request->now || reply->now > request->until)
        return BROKE(error, "gave a \"now\" that is not between %" PRIu64 " and %" PRIu64,
                     request->now, request->until);
    else if (reply->now < request->until && iut->outputs->len == 0)
        return BROKE(error, "stopped before \"until\" without an event");
    return true;
}

static bool check_timers(const struct srdlab_timers *timers, GError **error)
{
    uint64_t all = timers->deadline | timers->idle | timers->rto_max | timers->ack_delay |
                   timers->rnr_min | timers->rnr_max | timers->latency;

    return all <= SRDLAB_NEVER || BROKE(error, "gave a timer of 2^53 ns or more");
}

static bool check_reply(const struct iut *iut, const struct srdlab_request *request,
                        struct srdlab_reply *reply, GError **error)
{
    if (reply->error) {
        bool may_refuse = usage_allows_refusal(&iut->usage, request);

        return protocol_fail_as_refused(reply, may_refuse ? ERROR_AT_LIMIT : ERROR_INPUT, error);
    }
    if (iut->flooded)
        return BROKE(error, "flooded: more than %d events, or %d MiB, in one reply",
                     PROTOCOL_MAX_EVENTS, MAX_BYTES_IN_A_REPLY >> 20);
    for (guint i = 0; i < iut->outputs->len; i++) {
        const struct srdlab_event *event = &AT(iut->outputs, struct iut_output, i)->event;

        if (iut->identity.is_wall && event->event == SRDLAB_SENT)
            return BROKE(error, "gave a \"sent\" event, though its packets are real");
        if (!check_event(iut, event, error))
            return false;
    }
    if (reply->number > (iut->identity.profile == PROFILE_ROCE ? MAX_ROCE_QP : UINT16_MAX) ||
        reply->rkey > UINT32_MAX || reply->remote_address > INT64_MAX)
        return BROKE(error, "gave a \"number\", \"rkey\" or \"remote_address\" that is too large");
    if (reply->extensions > EXTENSIONS_ALL)
        return BROKE(error, "gave \"extensions\" with more than 16 bits");
    if (reply->extensions & EXTENSION_ECN && !(iut->identity.capabilities & SRDLAB_CAN_ECN))
        return BROKE(error, "turned ECN echo on, and does not declare the capability \"ecn\"");
    if (reply->extensions & EXTENSION_STATELESS &&
        !(iut->identity.capabilities & SRDLAB_CAN_STATELESS))
        return BROKE(error,
                     "turned stateless RDMA on, and does not declare the capability \"stateless\"");
    if (request->op == SRDLAB_PEEK && !request->digest && reply->data.size != request->length)
        return BROKE(error, "gave %zu bytes of %" PRIu64, reply->data.size, request->length);
    return check_timers(&reply->timers, error) && check_clock(iut, request, reply, error);
}

char *iut_stderr_tail(struct iut *iut)
{
    return iut->transport->stderr_tail(iut->transport);
}

static void explain(struct iut *iut, enum srdlab_op op, const GError *cause, GError **error)
{
    g_autofree char *stderr_tail = iut_stderr_tail(iut);

    fail_as(error, (enum error_code)cause->code, "on '%s', the IUT %s%s%s", protocol_op_name(op),
            cause->message, stderr_tail ? "\nits standard error ends with:\n" : "",
            stderr_tail ? stderr_tail : "");
}

static const GArray *call(struct iut *iut, const struct srdlab_request *request,
                          struct srdlab_reply *reply, GError **error)
{
    struct srdlab_request sent = *request;
    g_autoptr(GError) cause = NULL;

    if (request->pattern) {
        sent.length = request->data.size;
        sent.data = (struct srdlab_bytes){0};
    }
    g_array_set_size(iut->outputs, 0);
    iut->output_bytes = 0;
    *reply = protocol_blank_reply();
    reply->emit = collect;
    reply->owner = iut;
    if (iut->transport->call(iut->transport, &sent, reply, &cause) &&
        check_reply(iut, request, reply, &cause)) {
        usage_add(&iut->usage, request);
        return iut->outputs;
    }
    explain(iut, request->op, cause, error);
    return NULL;
}

/* Its index among those, of which the first is the default. */
static int choice_of(const char *member, const char *value, const char *const *choices,
                     GError **error)
{
    int index = value ? text_index(value, choices) : 0;

    if (index >= 0 || *error)
        return MAX(index, 0);
    g_autofree char *text = text_printable(value, strlen(value));
    g_autofree char *known = g_strjoinv(", ", (char **)choices);

    return fail(error, "the IUT declares \"%s\":\"%.40s\", which is not one of: %s", member, text,
                known);
}

static bool take_kind(struct iut_identity *identity, const struct srdlab_reply *hello,
                      GError **error)
{
    static const char *const clocks[] = {"stepped", "wall", NULL};
    g_autoptr(GError) cause = NULL;

    identity->is_wall = choice_of("clock", hello->clock, clocks, &cause);
    identity->profile = (enum profile)choice_of("profile", hello->profile, profile_names, &cause);
    identity->completions =
        (enum completions)choice_of("completions", hello->completions, completions_names, &cause);
    identity->max_message = hello->max_message;
    identity->max_peers = hello->max_peers;
    identity->ipv4_only = hello->ipv4_only;
    if (cause)
        return fail(error, "%s", cause->message);
    return identity->profile == PROFILE_SERVICE || identity->completions == COMPLETIONS_EACH ||
           fail(error, "an IUT of the profile '%s' has \"completions\":\"each\"",
                profile_names[identity->profile]);
}

static bool say_hello(struct iut *iut, struct srdlab_reply *reply, GError **error)
{
    struct srdlab_request hello = protocol_blank_request(SRDLAB_HELLO);

    hello.protocol = SRDLAB_PROTOCOL;
    return call(iut, &hello, reply, error);
}

static bool learn_identity(struct iut *iut, GError **error)
{
    struct srdlab_reply reply;

    if (!say_hello(iut, &reply, error))
        return false;
    if (reply.protocol != SRDLAB_PROTOCOL)
        return fail(error, "the IUT speaks adapter protocol %" PRIu64 ", and this srdlab speaks %d",
                    reply.protocol, SRDLAB_PROTOCOL);
    if (!reply.name)
        return fail(error, "the IUT's hello has no name");
    iut->identity.name = g_strdelimit(text_printable(reply.name, strlen(reply.name)), "\n", ' ');
    iut->identity.capabilities = reply.capabilities;
    if (!take_kind(&iut->identity, &reply, error))
        return false;
    /* The monitor of RoCE compares every byte, so it needs them all. */
    if (iut->identity.profile == PROFILE_ROCE)
        iut->identity.capabilities &= ~(uint64_t)SRDLAB_CAN_PATTERN;
    iut->identity.timers = iut->identity.profile == PROFILE_ROCE ? roce_timers : reply.timers;
    iut->identity.timers.latency = reply.timers.latency;
    return iut->identity.profile != PROFILE_ROCE || reply.capabilities & SRDLAB_CAN_RECEIVES ||
           fail(error, "an IUT of the profile 'roce' has the capability \"receives\"");
}

/* The supervisor, unless this machine forbids it or the user has chosen. */
static struct transport *open_hosted(struct iut *iut, GError **error)
{
    const char *choice = g_getenv(VIRTUAL_TIME_VARIABLE);
    g_autoptr(GError) cause = NULL;
    struct transport *transport = NULL;

    if (text_is(choice, "preload"))
        fail_as(&cause, ERROR_UNSUPPORTED, VIRTUAL_TIME_VARIABLE " asks for it");
    else if (!choice || !*choice || text_is(choice, "no-shim"))
        transport = transport_open_supervised(&iut->target, NULL, &cause);
    else
        fail(&cause, VIRTUAL_TIME_VARIABLE " takes 'preload' or 'no-shim'");
    iut->identity.host = transport ? IUT_SUPERVISED : IUT_PRELOADED;
    if (transport)
        return transport;
    if (cause->code != ERROR_UNSUPPORTED) {
        fail(error, "cannot give the IUT virtual time: %s", cause->message);
        return NULL;
    }
    iut->identity.why_preloaded = g_strdup(cause->message);
    return transport_open_preloaded(&iut->target, 0, error);
}

static struct transport *open_transport(struct iut *iut, GError **error)
{
    if (iut->target.plugin || iut->target.linked)
        return transport_open_plugin(&iut->target, error);
    if (iut->target.needs_virtual_time)
        return open_hosted(iut, error);
    return transport_open_json(&iut->target, error);
}

struct iut *iut_open(const struct iut_target *target, GError **error)
{
    struct iut *iut = g_new0(struct iut, 1);

    iut->target = *target;
    iut->outputs = g_array_new(false, false, sizeof(struct iut_output));
    g_array_set_clear_func(iut->outputs, clear_output);
    iut->transport = open_transport(iut, error);
    if (iut->transport && learn_identity(iut, error)) {
        iut->identity.capabilities &= ~target->left_out;
        return iut;
    }
    if (iut->identity.why_preloaded)
        g_prefix_error(error, "under the preload library (%s), ", iut->identity.why_preloaded);
    iut_close(iut);
    return NULL;
}

static bool start_anew(struct iut *iut, const struct srdlab_request *configure, GError **error)
{
    struct transport *fresh = iut->identity.host == IUT_SUPERVISED
                                  ? transport_open_supervised(&iut->target, configure, error)
                                  : transport_open_preloaded(&iut->target, configure->seed, error);
    struct srdlab_reply reply;

    if (!fresh) {
        (*error)->code = ERROR_INPUT;
        return false;
    }
    iut->transport->close(iut->transport);
    iut->transport = fresh;
    if (say_hello(iut, &reply, error))
        return true;
    /* As at the first start, that says nothing of its protocol. */
    if ((*error)->code == ERROR_IUT_BROKE)
        (*error)->code = ERROR_INPUT;
    return false;
}

const GArray *iut_call(struct iut *iut, const struct srdlab_request *request,
                       struct srdlab_reply *reply, GError **error)
{
    bool begins_test = request->op == SRDLAB_CONFIGURE && request->now == 0;

    if (begins_test && iut->identity.host != IUT_UNHOSTED && !start_anew(iut, request, error))
        return NULL;
    return call(iut, request, reply, error);
}

void iut_close(struct iut *iut)
{
    if (!iut)
        return;
    if (iut->transport)
        iut->transport->close(iut->transport);
    g_array_unref(iut->outputs);
    g_free(iut->identity.name);
    g_free(iut->identity.why_preloaded);
    g_free(iut);
}

const struct iut_identity *iut_identity(const struct iut *iut)
{
    return &iut->identity;
}

void iut_leap_clock(struct iut *iut, uint64_t duration)
{
    supervisor_leap(iut->transport->supervisor, duration);
}

void iut_fail_sockets(struct iut *iut, struct iut_socket_fault fault)
{
    supervisor_fail_sockets(iut->transport->supervisor, fault.error, fault.is_on_receiving,
                            fault.share);
}

uint64_t iut_socket_failures(const struct iut *iut)
{
    return supervisor_socket_failures(iut->transport->supervisor);
}
