#include "transport.h"

#include "channel.h"
#include "common/json.h"
#include "common/text.h"
#include "protocol.h"

#include <string.h>

enum {
    QUOTE_SIZE = 200,
};

struct json_transport {
    struct transport base;
    struct channel *channel;
    uint64_t timeout;
    /* What the latest reply points into. */
    json_t *reply;
    GPtrArray *keep;
};

static size_t first_line_size(const GString *text)
{
    return (size_t)((const char *)memchr(text->str, '\n', text->len) - text->str);
}

static bool fail_quoting(const char *at, size_t size, const char *problem, GError **error)
{
    g_autofree char *quote = text_printable(at, MIN(size, QUOTE_SIZE));

    return fail_as(error, ERROR_IUT_BROKE, "wrote '%s%s': %s", g_strdelimit(quote, "\n", ' '),
                   size > QUOTE_SIZE ? "..." : "", problem);
}

static bool fail_as_not_json(const char *line, size_t size, const json_error_t *cause,
                             GError **error)
{
    g_autofree char *reason = text_one_line(cause->text);
    g_autofree char *problem =
        g_strdup_printf("that is not JSON (%s, at column %d)", reason, cause->column);

    return fail_quoting(
        line, size, *line == '{' ? problem : "that is not JSON (logs go to standard error)", error);
}

static bool read_reply(struct json_transport *self, const GString *text, enum srdlab_op op,
                       struct srdlab_reply *reply, GError **error)
{
    size_t size = first_line_size(text);
    size_t rest = size + strspn(text->str + size, " \t\r\n");
    g_autoptr(GError) problem = NULL;
    json_error_t syntax;

    if (!json_check_extent(text->str, size, PROTOCOL_MAX_VALUES, &problem))
        return fail_quoting(text->str, size, problem->message, error);
    json_decref(self->reply);
    g_ptr_array_set_size(self->keep, 0);
    self->reply = json_loadb(text->str, size, JSON_ALLOW_NUL, &syntax);
    if (!self->reply)
        return fail_as_not_json(text->str, size, &syntax, error);
    if (!protocol_read_reply(self->reply, op, reply, self->keep, &problem))
        return fail_quoting(text->str, size, problem->message, error);
    if (rest < text->len)
        return fail_quoting(text->str + rest, text->len - rest,
                            "that is more than one line for one request", error);
    return true;
}

static bool call(struct transport *transport, const struct srdlab_request *request,
                 struct srdlab_reply *reply, GError **error)
{
    struct json_transport *self = (struct json_transport *)transport;
    g_autoptr(json_t) json = protocol_write_request(request);
    g_autofree char *line = json_dumps(json, JSON_COMPACT);
    const GString *text = channel_exchange(self->channel, line, self->timeout, error);

    return text && read_reply(self, text, request->op, reply, error);
}

static char *stderr_tail(struct transport *transport)
{
    return channel_stderr_tail(((struct json_transport *)transport)->channel);
}

static void close_transport(struct transport *transport)
{
    struct json_transport *self = (struct json_transport *)transport;

    channel_close(self->channel);
    json_decref(self->reply);
    g_ptr_array_unref(self->keep);
    g_free(self);
}

struct transport *transport_of_channel(struct channel *channel, uint64_t timeout)
{
    struct json_transport *self = g_new0(struct json_transport, 1);

    self->base = (struct transport){call, stderr_tail, close_transport, NULL};
    self->channel = channel;
    self->timeout = timeout;
    self->keep = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    return &self->base;
}

struct transport *transport_open_json(const struct iut_target *target, GError **error)
{
    struct channel *channel = channel_open(target, error);

    return channel ? transport_of_channel(channel, target->timeout) : NULL;
}
