#include "protocol.h"

#include "common/address.h"
#include "common/text.h"

#include <string.h>

enum kind {
    NUMBER,
    BITS, /* a number that is 0 if it is absent */
    FLAG,
    TEXT,
    BYTES,
    ADDRESS,
    TIMERS,
    CAPABILITIES,
    STATE, /* these two are names, of which the first may be left out */
    BUFFER,
};

/* `required` and `optional` have a bit for each op or event that has the member. */
struct member {
    const char *name;
    enum kind kind;
    size_t offset;
    unsigned required;
    unsigned optional;
};

#define IN(name) (1U << SRDLAB_##name)
#define EVERY (~0U)
#define ADDRESSED (IN(SEND) | IN(WRITE) | IN(READ))
#define POSTS (ADDRESSED | IN(ATOMIC))
#define ON_A_QP \
    (IN(DESTROY_QP) | IN(FAIL_QP) | IN(MODIFY_QP) | IN(PAUSE) | IN(RESUME) | IN(CONNECT_QP))
#define RDMA (IN(WRITE) | IN(READ) | IN(ATOMIC))
#define REQUEST(name, kind) #name, kind, offsetof(struct srdlab_request, name)
#define REPLY(name, kind) #name, kind, offsetof(struct srdlab_reply, name)
#define EVENT(name, kind) #name, kind, offsetof(struct srdlab_event, name)
#define TIMER(name) #name, NUMBER, offsetof(struct srdlab_timers, name), EVERY, 0

static const struct member request_members[] = {
    {REQUEST(protocol, NUMBER), IN(HELLO), 0},
    {REQUEST(now, NUMBER), ~IN(HELLO), 0},
    {REQUEST(until, NUMBER), IN(ADVANCE), 0},
    {REQUEST(id, NUMBER), POSTS | IN(RECV), 0},
    {REQUEST(qp, NUMBER), POSTS | IN(RECV) | IN(CREATE_QP) | ON_A_QP, 0},
    {REQUEST(peer, NUMBER), ADDRESSED | IN(CONNECT) | IN(DISCONNECT), 0},
    {REQUEST(region, NUMBER), IN(REGISTER) | IN(DEREGISTER) | IN(PEEK), 0},
    {REQUEST(address, ADDRESS), IN(CONFIGURE) | IN(CONNECT) | IN(CONNECT_QP) | IN(PACKET), 0},
    {REQUEST(seed, NUMBER), IN(CONFIGURE), 0},
    {REQUEST(mtu, NUMBER), IN(CONFIGURE), 0},
    {REQUEST(dest_qp, NUMBER), ADDRESSED | IN(CONNECT_QP), 0},
    {REQUEST(qkey, NUMBER), ADDRESSED | IN(CONFIGURE) | IN(CREATE_QP), 0},
    {REQUEST(timers, TIMERS), IN(CONFIGURE), 0},
    {REQUEST(number, NUMBER), 0, IN(CREATE_QP)},
    {REQUEST(rnr_retry, NUMBER), IN(CREATE_QP) | IN(CONNECT_QP), 0},
    {REQUEST(unreliable, FLAG), 0, IN(CREATE_QP)},
    {REQUEST(unsolicited, FLAG), 0, IN(CREATE_QP)},
    {REQUEST(readable, FLAG), 0, IN(REGISTER)},
    {REQUEST(writable, FLAG), 0, IN(REGISTER)},
    {REQUEST(immediate, NUMBER), 0, IN(SEND) | IN(WRITE)},
    {REQUEST(remote_address, NUMBER), RDMA, 0},
    {REQUEST(rkey, NUMBER), RDMA, 0},
    {REQUEST(offset, NUMBER), IN(PEEK), 0},
    {REQUEST(length, NUMBER), IN(READ) | IN(RECV) | IN(PEEK), 0},
    {REQUEST(skip, NUMBER), IN(STARVE), 0},
    {REQUEST(count, NUMBER), IN(STARVE), 0},
    {REQUEST(dest_port, NUMBER), 0, IN(PACKET)},
    {REQUEST(extensions, BITS), 0, IN(CONFIGURE)},
    {REQUEST(ecn, BITS), 0, IN(PACKET)},
    {REQUEST(domain, BITS), 0, IN(CREATE_QP) | IN(CONNECT) | IN(REGISTER)},
    {REQUEST(state, STATE), IN(MODIFY_QP), IN(CREATE_QP)},
    {REQUEST(buffer, BUFFER), 0, POSTS},
    {REQUEST(cq_depth, BITS), 0, IN(CREATE_QP)},
    {REQUEST(pattern, BITS), 0, IN(WRITE) | IN(REGISTER)},
    {REQUEST(length, BITS), 0, IN(WRITE) | IN(REGISTER)},
    {REQUEST(digest, FLAG), 0, IN(READ) | IN(PEEK)},
    {REQUEST(stateless, FLAG), 0, IN(CONNECT) | IN(REGISTER)},
    {REQUEST(fence, FLAG), 0, POSTS},
    {REQUEST(send_psn, NUMBER), IN(CONNECT_QP), 0},
    {REQUEST(receive_psn, NUMBER), IN(CONNECT_QP), 0},
    {REQUEST(path_mtu, NUMBER), IN(CONNECT_QP), 0},
    {REQUEST(timeout, NUMBER), IN(CONNECT_QP), 0},
    {REQUEST(retry_cnt, NUMBER), IN(CONNECT_QP), 0},
    {REQUEST(min_rnr_timer, NUMBER), IN(CONNECT_QP), 0},
    {REQUEST(max_rd_atomic, NUMBER), IN(CONNECT_QP), 0},
    {REQUEST(name, TEXT), IN(COUNTER), IN(CONFIGURE)},
    {REQUEST(data, BYTES), IN(SEND) | IN(WRITE) | IN(ATOMIC) | IN(PACKET) | IN(REGISTER), 0},
    {0},
};

static const struct member reply_members[] = {
    {REPLY(protocol, NUMBER), IN(HELLO), 0},
    {REPLY(name, TEXT), IN(HELLO), 0},
    {REPLY(profile, TEXT), 0, IN(HELLO)},
    {REPLY(clock, TEXT), 0, IN(HELLO)},
    {REPLY(completions, TEXT), 0, IN(HELLO)},
    {REPLY(capabilities, CAPABILITIES), 0, IN(HELLO)},
    {REPLY(max_message, NUMBER), 0, IN(HELLO)},
    {REPLY(max_peers, NUMBER), 0, IN(HELLO)},
    {REPLY(ipv4_only, FLAG), 0, IN(HELLO)},
    {REPLY(address, ADDRESS), 0, IN(CONFIGURE)},
    {REPLY(number, NUMBER), IN(CONFIGURE) | IN(CREATE_QP), 0},
    {REPLY(timers, TIMERS), IN(HELLO), IN(CONFIGURE)},
    {REPLY(extensions, BITS), 0, IN(CONFIGURE)},
    {REPLY(again, FLAG), 0, POSTS | IN(RECV)},
    {REPLY(rkey, NUMBER), IN(REGISTER), 0},
    {REPLY(remote_address, NUMBER), IN(REGISTER), 0},
    {REPLY(value, NUMBER), IN(COUNTER), 0},
    {REPLY(value, BITS), 0, IN(PEEK)},
    {REPLY(data, BYTES), IN(PEEK), 0},
    {REPLY(now, NUMBER), IN(ADVANCE), 0},
    {REPLY(next, NUMBER), 0, EVERY},
    {0},
};

/* A reply with this has nothing else. */
static const struct member error_members[] = {{REPLY(error, TEXT), 0, EVERY}, {0}};

static const struct member event_members[] = {
    {EVENT(id, NUMBER), IN(COMPLETED), IN(RECEIVED)},
    {EVENT(qp, NUMBER), IN(COMPLETED) | IN(RECEIVED), 0},
    {EVENT(status, NUMBER), IN(COMPLETED) | IN(RECEIVED), 0},
    {EVENT(address, ADDRESS), IN(SENT), IN(RECEIVED)},
    {EVENT(source_port, NUMBER), IN(SENT), 0},
    {EVENT(ecn, BITS), 0, IN(SENT)},
    {EVENT(src_qp, NUMBER), 0, IN(RECEIVED)},
    {EVENT(peer, NUMBER), IN(DRAINED) | IN(LOST), IN(RECEIVED)},
    {EVENT(immediate, NUMBER), 0, IN(RECEIVED)},
    {EVENT(written, NUMBER), 0, IN(RECEIVED)},
    {EVENT(crc, BITS), 0, IN(COMPLETED)},
    {EVENT(data, BYTES), IN(SENT), IN(COMPLETED) | IN(RECEIVED)},
    {0},
};

static const struct member timer_members[] = {
    {TIMER(deadline)}, {TIMER(idle)},    {TIMER(rto_max)}, {TIMER(ack_delay)},
    {TIMER(rnr_min)},  {TIMER(rnr_max)}, {TIMER(latency)}, {0},
};

static const char *const op_names[] = {
    "hello",      "configure",  "reset",     "connect",    "send",    "packet",    "advance",
    "disconnect", "recv",       "create_qp", "destroy_qp", "fail_qp", "register",  "deregister",
    "peek",       "write",      "read",      "counter",    "starve",  "modify_qp", "pause",
    "resume",     "connect_qp", "atomic",    NULL,
};

static const char *const event_names[] = {"sent", "completed", "received", "drained", "lost", NULL};

const char *const protocol_capability_names[] = {
    "immediate", "receives", "qps",       "ahs",     "write",   "read",  "unsolicited",
    "ud",        "counters", "starve",    "ecn",     "domains", "lkeys", "states",
    "cq",        "pattern",  "stateless", "atomics", NULL,
};

const char *const protocol_state_names[] = {"rts", "init", "rtr", "sqd", NULL};

const char *const protocol_buffer_names[] = {"sound",   "deregistered", "short", "late",
                                             "foreign", "read_only",    NULL};

static const char *const *names_of(enum kind kind)
{
    return kind == STATE ? protocol_state_names : protocol_buffer_names;
}

const char *protocol_op_name(enum srdlab_op op)
{
    return op_names[op];
}

struct srdlab_request protocol_blank_request(enum srdlab_op op)
{
    return (struct srdlab_request){
        .op = op,
        .number = SRDLAB_NONE,
        .immediate = SRDLAB_NONE,
        .dest_port = SRDLAB_NONE,
        .length = op == SRDLAB_HELLO ? sizeof(struct srdlab_request) : 0,
    };
}

struct srdlab_event protocol_copy_event(const struct srdlab_event *event, uint64_t capabilities)
{
    struct srdlab_event copy = {0};

    memcpy(&copy, event, offsetof(struct srdlab_event, ecn));
    if (capabilities & SRDLAB_CAN_ECN && copy.event == SRDLAB_SENT)
        copy.ecn = event->ecn;
    if (capabilities & SRDLAB_CAN_PATTERN && copy.event == SRDLAB_COMPLETED)
        copy.crc = event->crc;
    return copy;
}

struct srdlab_reply protocol_blank_reply(void)
{
    return (struct srdlab_reply){.now = SRDLAB_NONE,
                                 .next = SRDLAB_NONE,
                                 .max_message = SRDLAB_NONE,
                                 .max_peers = SRDLAB_NONE};
}

/* Writing */

json_t *protocol_text(const char *text)
{
    g_autofree char *printable = text_printable(text, strlen(text));

    return json_string(printable);
}

static json_t *write_number(const uint64_t *number)
{
    return *number == SRDLAB_NONE ? NULL : json_integer((json_int_t)*number);
}

static json_t *write_bytes(const struct srdlab_bytes *bytes)
{
    g_autofree char *hex = text_hex(bytes->data, bytes->size);

    return json_stringn_nocheck(hex, 2 * bytes->size);
}

static json_t *write_timers(const struct srdlab_timers *timers)
{
    json_t *object = json_object();

    for (const struct member *timer = timer_members; timer->name; timer++)
        json_object_set_new(object, timer->name,
                            write_number((const void *)((const char *)timers + timer->offset)));
    return object;
}

json_t *protocol_write_capabilities(uint64_t bits)
{
    json_t *list = json_array();

    for (unsigned i = 0; protocol_capability_names[i]; i++) {
        if (bits >> i & 1)
            json_array_append_new(list, json_string(protocol_capability_names[i]));
    }
    return list;
}

/* NULL for a member that is absent. */
static json_t *write_value(enum kind kind, const void *value, bool required)
{
    const struct srdlab_bytes *bytes = value;
    const struct srdlab_address *address = value;
    const struct srdlab_timers *timers = value;
    const uint64_t *index = value;

    switch (kind) {
    case NUMBER:
        return write_number(value);
    case BITS:
        return *(const uint64_t *)value ? write_number(value) : NULL;
    case FLAG:
        return *(const bool *)value ? json_true() : NULL;
    case TEXT:
        return *(const char *const *)value ? protocol_text(*(const char *const *)value) : NULL;
    case BYTES:
        return required || bytes->size > 0 ? write_bytes(bytes) : NULL;
    case ADDRESS:
        return required || address->port ? json_string(address_show(address).text) : NULL;
    case TIMERS:
        return required || timers->deadline ? write_timers(timers) : NULL;
    case CAPABILITIES:
        return protocol_write_capabilities(*(const uint64_t *)value);
    case STATE:
    case BUFFER:
        return required || *index ? json_string(names_of(kind)[*index]) : NULL;
    }
    return NULL;
}

static json_t *write_members(json_t *object, const struct member *members, unsigned which,
                             const void *message)
{
    for (const struct member *member = members; member->name; member++) {
        if (!((member->required | member->optional) >> which & 1))
            continue;
        json_t *value = write_value(member->kind, (const char *)message + member->offset,
                                    member->required >> which & 1);

        if (value)
            json_object_set_new_nocheck(object, member->name, value);
    }
    return object;
}

json_t *protocol_write_request(const struct srdlab_request *request)
{
    return write_members(json_pack("{ss}", "op", op_names[request->op]), request_members,
                         request->op, request);
}

json_t *protocol_write_reply(enum srdlab_op op, const struct srdlab_reply *reply)
{
    return write_members(json_object(), reply->error ? error_members : reply_members, op, reply);
}

json_t *protocol_write_event(const struct srdlab_event *event)
{
    if ((unsigned)event->event > SRDLAB_LOST)
        return json_pack("{si}", "event", event->event);
    return write_members(json_pack("{ss}", "event", event_names[event->event]), event_members,
                         event->event, event);
}

/* Reading. Each read_ function for a value gives NULL, or what the value should have been. */

static const char *read_number(const json_t *json, uint64_t *number)
{
    double real = json_real_value(json); /* Some languages write 500000.0 or 5e5. */
    bool is_whole =
        json_is_real(json) && real >= 0 && real < 0x1p53 && (double)(uint64_t)real == real;

    if (!is_whole && (!json_is_integer(json) || json_integer_value(json) < 0))
        return "a whole number of 0 or more";
    *number = is_whole ? (uint64_t)real : (uint64_t)json_integer_value(json);
    return NULL;
}

static const char *read_bytes(const json_t *json, struct srdlab_bytes *bytes, GPtrArray *keep)
{
    GBytes *parsed =
        json_is_string(json) ? text_unhex(json_string_value(json), json_string_length(json)) : NULL;

    if (!parsed)
        return "a string of hexadecimal digits in pairs";
    g_ptr_array_add(keep, parsed);
    bytes->data = g_bytes_get_data(parsed, &bytes->size);
    return NULL;
}

static const char *read_timers(const json_t *json, struct srdlab_timers *timers)
{
    for (const struct member *timer = timer_members; timer->name; timer++) {
        if (read_number(json_object_get(json, timer->name),
                        (void *)((char *)timers + timer->offset)))
            return "an object with deadline, idle, rto_max, ack_delay, rnr_min, rnr_max and "
                   "latency in whole nanoseconds";
    }
    return NULL;
}

static const char *read_capabilities(const json_t *json, uint64_t *bits)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        int index =
            text_index(json_string_value(json_array_get(json, i)), protocol_capability_names);

        if (index >= 0)
            *bits |= UINT64_C(1) << index;
    }
    return json_is_array(json) ? NULL : "a list of names";
}

static const char *read_name(const json_t *json, const char *const *names, uint64_t *value)
{
    int index = text_index(json_string_value(json), names);

    *value = (uint64_t)MAX(index, 0);
    return index >= 0 ? NULL : "one of the names that the adapter protocol has for it";
}

static const char *read_value(const json_t *json, enum kind kind, void *value, GPtrArray *keep)
{
    switch (kind) {
    case NUMBER:
    case BITS:
        return read_number(json, value);
    case FLAG:
        *(bool *)value = json_is_true(json);
        return json_is_boolean(json) ? NULL : "true or false";
    case TEXT:
        *(const char **)value = json_string_value(json);
        return json_is_string(json) ? NULL : "a string";
    case BYTES:
        return read_bytes(json, value, keep);
    case ADDRESS:
        if (json_is_string(json) && address_parse(json_string_value(json), value))
            return NULL;
        return "an address such as \"192.0.2.1:7373\" or \"[2001:db8::1]:7373\"";
    case TIMERS:
        return read_timers(json, value);
    case CAPABILITIES:
        return read_capabilities(json, value);
    case STATE:
    case BUFFER:
        return read_name(json, names_of(kind), value);
    }
    return NULL;
}

static bool read_members(const json_t *object, const struct member *members, unsigned which,
                         void *message, GPtrArray *keep, GError **error)
{
    if (!json_is_object(object))
        return fail(error, "it is not a JSON object");
    for (const struct member *member = members; member->name; member++) {
        if (!((member->required | member->optional) >> which & 1))
            continue;
        const json_t *json = json_object_get(object, member->name);

        if (!json || json_is_null(json)) {
            if (member->required >> which & 1)
                return fail(error, "\"%s\" is missing", member->name);
            continue;
        }
        const char *wanted = read_value(json, member->kind, (char *)message + member->offset, keep);

        if (wanted)
            return fail(error, "\"%s\" is not %s", member->name, wanted);
    }
    return true;
}

bool protocol_read_request(const json_t *json, struct srdlab_request *request, GPtrArray *keep,
                           GError **error)
{
    int op = text_index(json_string_value(json_object_get(json, "op")), op_names);

    if (op < 0)
        return fail(error, "\"op\" is missing or unknown");
    *request = protocol_blank_request((enum srdlab_op)op);
    return read_members(json, request_members, request->op, request, keep, error);
}

static bool read_event(const json_t *json, struct srdlab_reply *reply, GPtrArray *keep,
                       GError **error)
{
    int type = text_index(json_string_value(json_object_get(json, "event")), event_names);
    struct srdlab_event event = {
        .event = (enum srdlab_event_type)type,
        .id = SRDLAB_NONE,
        .src_qp = SRDLAB_NONE,
        .peer = SRDLAB_NONE,
        .immediate = SRDLAB_NONE,
        .written = SRDLAB_NONE,
    };

    if (type < 0)
        return fail(
            error,
            "an \"event\" is not \"sent\", \"completed\", \"received\", \"drained\" or \"lost\"");
    if (!read_members(json, event_members, event.event, &event, keep, error)) {
        g_prefix_error(error, "in a \"%s\" event, ", event_names[type]);
        return false;
    }
    reply->emit(reply, &event);
    return true;
}

bool protocol_read_reply(const json_t *json, enum srdlab_op op, struct srdlab_reply *reply,
                         GPtrArray *keep, GError **error)
{
    const json_t *events = json_object_get(json, "events");

    if (!read_members(json, error_members, op, reply, keep, error))
        return false;
    if (reply->error)
        return true;
    if (events && !json_is_array(events) && !json_is_null(events))
        return fail(error, "\"events\" is not a list");
    for (size_t i = 0; i < json_array_size(events); i++) {
        if (!read_event(json_array_get(events, i), reply, keep, error))
            return false;
    }
    return read_members(json, reply_members, op, reply, keep, error);
}

bool protocol_fail_as_refused(const struct srdlab_reply *reply, enum error_code code,
                              GError **error)
{
    g_autofree char *text = text_printable(reply->error, strlen(reply->error));

    return fail_as(error, code, "refused: %.500s", text);
}
