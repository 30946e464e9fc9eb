#include "iut.h"

#include "common/ecn.h"
#include "common/extensions.h"
#include "common/text.h"
#include "common/units.h"
#include "protocol.h"
#include "transport.h"
#include "usage.h"

#include <inttypes.h>
#include <string.h>

#define BROKE(error, ...) fail_as(error, ERROR_IUT_BROKE, __VA_ARGS__)

enum {
    MAX_UDP_PAYLOAD = 65507,
    MAX_BYTES_IN_A_REPLY = 4 * PROTOCOL_MAX_LINE,
};

struct iut {
    struct transport *transport;
    struct iut_identity identity;
    GArray *outputs;
    size_t output_bytes;
    bool flooded;
    struct usage usage;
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

    output.event.data.data = g_bytes_get_data(output.bytes, NULL);
    g_array_append_val(iut->outputs, output);
}

static bool check_event(const struct iut *iut, const struct srdlab_event *event, GError **error)
{
    bool is_wire = iut->identity.profile == PROFILE_WIRE;

    if ((unsigned)event->event > (is_wire ? SRDLAB_RECEIVED : SRDLAB_LOST))
        return BROKE(error, "gave an event of an unknown kind");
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
        g_autofree char *text = text_printable(reply->error, strlen(reply->error));

        return fail_as(error, usage_excuses(&iut->usage, request) ? ERROR_AT_LIMIT : ERROR_INPUT,
                       "refused: %.500s", text);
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
    if (reply->number > UINT16_MAX || reply->rkey > UINT32_MAX || reply->remote_address > INT64_MAX)
        return BROKE(error, "gave a \"number\", \"rkey\" or \"remote_address\" that is too large");
    if (reply->extensions > EXTENSIONS_ALL)
        return BROKE(error, "gave \"extensions\" with more than 16 bits");
    if (reply->extensions & EXTENSION_ECN && !(iut->identity.capabilities & SRDLAB_CAN_ECN))
        return BROKE(error, "turned ECN echo on, and does not declare the capability \"ecn\"");
    if (request->op == SRDLAB_PEEK && !request->digest && reply->data.size != request->length)
        return BROKE(error, "gave %zu bytes of %" PRIu64, reply->data.size, request->length);
    return check_timers(&reply->timers, error) && check_clock(iut, request, reply, error);
}

static void explain(struct iut *iut, enum srdlab_op op, const GError *cause, GError **error)
{
    g_autofree char *stderr_tail = iut->transport->stderr_tail(iut->transport);

    fail_as(error, (enum error_code)cause->code, "on '%s', the IUT %s%s%s", protocol_op_name(op),
            cause->message, stderr_tail ? "\nits standard error ends with:\n" : "",
            stderr_tail ? stderr_tail : "");
}

const GArray *iut_call(struct iut *iut, const struct srdlab_request *request,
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
           fail(error, "an IUT of the profile 'wire' has \"completions\":\"each\"");
}

static bool say_hello(struct iut *iut, GError **error)
{
    struct srdlab_request hello = protocol_blank_request(SRDLAB_HELLO);
    struct srdlab_reply reply;

    hello.protocol = SRDLAB_PROTOCOL;
    if (!iut_call(iut, &hello, &reply, error))
        return false;
    if (reply.protocol != SRDLAB_PROTOCOL)
        return fail(error, "the IUT speaks adapter protocol %" PRIu64 ", and this srdlab speaks %d",
                    reply.protocol, SRDLAB_PROTOCOL);
    if (!reply.name)
        return fail(error, "the IUT's hello has no name");
    iut->identity.name = g_strdelimit(text_printable(reply.name, strlen(reply.name)), "\n", ' ');
    iut->identity.capabilities = reply.capabilities;
    iut->identity.timers = reply.timers;
    return take_kind(&iut->identity, &reply, error);
}

static struct transport *open_transport(const struct iut_target *target, GError **error)
{
    if (target->plugin || target->linked)
        return transport_open_plugin(target, error);
    return (target->needs_virtual_time ? transport_open_virtual_clock : transport_open_json)(target,
                                                                                       error);
}

struct iut *iut_open(const struct iut_target *target, GError **error)
{
    struct transport *transport = open_transport(target, error);

    if (!transport)
        return NULL;
    struct iut *iut = g_new0(struct iut, 1);

    iut->transport = transport;
    iut->outputs = g_array_new(false, false, sizeof(struct iut_output));
    g_array_set_clear_func(iut->outputs, clear_output);
    if (say_hello(iut, error)) {
        iut->identity.capabilities &= ~target->left_out;
        return iut;
    }
    iut_close(iut);
    return NULL;
}

void iut_close(struct iut *iut)
{
    if (!iut)
        return;
    iut->transport->close(iut->transport);
    g_array_unref(iut->outputs);
    g_free(iut->identity.name);
    g_free(iut);
}

const struct iut_identity *iut_identity(const struct iut *iut)
{
    return &iut->identity;
}
