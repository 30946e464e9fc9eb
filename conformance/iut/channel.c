#include "channel.h"

#include "common/process_tree.h"
#include "common/text.h"
#include "protocol.h"
#include "socket_address.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    BLOCK = 1 << 16,
    STDERR_TAIL_SIZE = 2048,
    STATUS_WAIT_MS = 1000,
    QUOTE_SIZE = 80,
};

struct channel {
    struct process_tree child; /* for a socket, only its input and output are set */
    bool errors_ended;
    GString *incoming;
    GString *stderr_tail;
};

static bool start(const struct iut_target *target, struct process_tree *child, GError **error)
{
    if (!target->listener && !socket_address_is_valid(target->command))
        return process_tree_start(target->command, child, error);
    int fd = target->listener ? socket_address_accept(*target->listener, target->timeout, error)
                              : socket_address_connect(target->command, error);

    *child = (struct process_tree){.control = -1, .input = fd, .output = fd, .errors = -1};
    return fd >= 0;
}

struct channel *channel_open(const struct iut_target *target, GError **error)
{
    struct process_tree child;

    (void)signal(SIGPIPE, SIG_IGN);
    if (!start(target, &child, error))
        return NULL;
    struct channel *channel = g_new0(struct channel, 1);

    channel->child = child;
    channel->errors_ended = child.errors < 0;
    channel->incoming = g_string_new(NULL);
    channel->stderr_tail = g_string_new(NULL);
    fcntl(child.input, F_SETFL, O_NONBLOCK);
    if (child.errors >= 0)
        fcntl(child.errors, F_SETFL, O_NONBLOCK);
    return channel;
}

void channel_close(struct channel *channel)
{
    if (channel->child.reaper)
        process_tree_stop(&channel->child);
    else
        close(channel->child.input);
    g_string_free(channel->incoming, true);
    g_string_free(channel->stderr_tail, true);
    g_free(channel);
}

static ssize_t read_into(GString *text, int fd)
{
    size_t before = text->len;

    g_string_set_size(text, before + BLOCK);
    ssize_t size = read(fd, text->str + before, BLOCK);

    g_string_truncate(text, before + (size_t)MAX(size, 0));
    return size;
}

static void read_errors(struct channel *channel)
{
    GString *words = channel->stderr_tail;

    if (!channel->errors_ended && read_into(words, channel->child.errors) == 0)
        channel->errors_ended = true;
    if (words->len > STDERR_TAIL_SIZE)
        g_string_erase(words, 0, (gssize)(words->len - STDERR_TAIL_SIZE));
}

char *channel_stderr_tail(struct channel *channel)
{
    read_errors(channel);
    if (channel->stderr_tail->len == 0)
        return NULL;
    return g_strchomp(text_printable(channel->stderr_tail->str, channel->stderr_tail->len));
}

static bool fail_as_gone(const struct channel *channel, GError **error)
{
    int status;

    if (!channel->child.reaper)
        return fail_as(error, ERROR_IUT_BROKE, "closed the connection");
    if (!process_tree_status(&channel->child, STATUS_WAIT_MS, &status))
        return fail_as(error, ERROR_IUT_BROKE, "closed its standard output");
    g_autofree char *how = process_describe_status(status);

    return fail_as(error, ERROR_IUT_BROKE, "%s", how);
}

static bool fail_as_late(const struct channel *channel, uint64_t timeout, GError **error)
{
    const GString *incoming = channel->incoming;
    g_autofree char *start = text_printable(incoming->str, MIN(incoming->len, QUOTE_SIZE));
    int status;

    /* Something that it started may be holding its output open. */
    if (channel->child.reaper && process_tree_status(&channel->child, 0, &status) && status != 0)
        return fail_as_gone(channel, error);
    if (incoming->len > 0)
        return fail_as(error, ERROR_IUT_HUNG, "wrote '%s' and did not end the line within %s",
                       start, units_show_time(timeout).text);
    return fail_as(error, ERROR_IUT_HUNG, "gave no reply within %s (is its output flushed?)",
                   units_show_time(timeout).text);
}

/* Blank lines and a byte-order mark mean nothing. */
static void drop_leading_blanks(GString *text)
{
    size_t mark = strncmp(text->str, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    size_t blanks = mark + strspn(text->str + mark, " \t\r\n");

    if (blanks > 0)
        g_string_erase(text, 0, (gssize)blanks);
}

/* Sets `whole` once a line has ended. */
static bool read_output(struct channel *channel, bool *whole, GError **error)
{
    GString *incoming = channel->incoming;
    ssize_t size = read_into(incoming, channel->child.output);

    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return true;
    if (size <= 0)
        return fail_as_gone(channel, error);
    drop_leading_blanks(incoming);
    size_t fresh = MIN((size_t)size, incoming->len);

    *whole = memchr(incoming->str + incoming->len - fresh, '\n', fresh) != NULL;
    return incoming->len <= PROTOCOL_MAX_LINE ||
           fail_as(error, ERROR_IUT_BROKE, "flooded its output: %d MiB without a line end",
                   PROTOCOL_MAX_LINE >> 20);
}

/* If it takes no more, what it has written or how it ended says why. */
static size_t write_some(const struct channel *channel, const char *text, size_t size)
{
    ssize_t written = write(channel->child.input, text, size);

    if (written < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : size;
    return (size_t)written;
}

const GString *channel_exchange(struct channel *channel, const char *line, uint64_t timeout,
                                GError **error)
{
    g_autofree char *request = g_strconcat(line, "\n", NULL);
    size_t size = strlen(request);
    size_t written = write_some(channel, request, size);
    int64_t deadline = g_get_monotonic_time() + (int64_t)(timeout / MICROSECOND);
    bool whole = false;

    g_string_truncate(channel->incoming, 0);
    while (!whole) {
        int64_t left = deadline - g_get_monotonic_time();
        struct pollfd watch[] = {
            {.fd = channel->child.output, .events = POLLIN},
            {.fd = written < size ? channel->child.input : -1, .events = POLLOUT},
            {.fd = channel->errors_ended ? -1 : channel->child.errors, .events = POLLIN},
        };

        if (left <= 0) {
            fail_as_late(channel, timeout, error);
            return NULL;
        }
        poll(watch, G_N_ELEMENTS(watch), (int)(left / G_TIME_SPAN_MILLISECOND + 1));
        if (watch[1].revents)
            written += write_some(channel, request + written, size - written);
        if (watch[2].revents)
            read_errors(channel);
        if (watch[0].revents && !read_output(channel, &whole, error))
            return NULL;
    }
    return channel->incoming;
}
