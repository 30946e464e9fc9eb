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
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    BLOCK = 1 << 16,
    STDERR_TAIL_SIZE = 2048,
    STATUS_WAIT_MS = 1000,
    QUOTE_SIZE = 80,
    OUTSIDE_WAIT_MS = 5,
};

struct channel {
    struct process_tree child;     /* for a socket or a supervisor, only its streams are set */
    struct supervisor *supervisor; /* or NULL */
    bool errors_ended;
    bool command_ended;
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

static struct channel *channel_new(struct process_tree child)
{
    struct channel *channel = g_new0(struct channel, 1);

    (void)signal(SIGPIPE, SIG_IGN);
    channel->child = child;
    channel->errors_ended = child.errors < 0;
    channel->command_ended = !child.reaper;
    channel->incoming = g_string_new(NULL);
    channel->stderr_tail = g_string_new(NULL);
    fcntl(child.input, F_SETFL, O_NONBLOCK);
    if (child.errors >= 0)
        fcntl(child.errors, F_SETFL, O_NONBLOCK);
    return channel;
}

struct channel *channel_open(const struct iut_target *target, GError **error)
{
    struct process_tree child;

    return start(target, &child, error) ? channel_new(child) : NULL;
}

struct channel *channel_of_supervisor(struct supervisor *supervisor)
{
    struct supervisor_streams streams = supervisor_streams(supervisor);
    struct channel *channel = channel_new((struct process_tree){
        .input = streams.input, .output = streams.output, .errors = streams.errors});

    channel->supervisor = supervisor;
    return channel;
}

void channel_close(struct channel *channel)
{
    if (channel->supervisor)
        supervisor_close(channel->supervisor);
    else if (channel->child.reaper)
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

static bool has_ended(const struct channel *channel, int milliseconds, int *status)
{
    if (channel->supervisor)
        return supervisor_status(channel->supervisor, status);
    return channel->child.reaper && process_tree_status(&channel->child, milliseconds, status);
}

static bool fail_as_gone(const struct channel *channel, GError **error)
{
    int status;

    if (!channel->child.reaper && !channel->supervisor)
        return fail_as(error, ERROR_IUT_BROKE, "closed the connection");
    if (!has_ended(channel, STATUS_WAIT_MS, &status))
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
    if (has_ended(channel, 0, &status) && status != 0)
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

static int64_t deadline_after(uint64_t timeout)
{
    return g_get_monotonic_time() + (int64_t)(timeout / MICROSECOND);
}

/* Whatever a failed command has left running gets only a moment more to reply. */
static int64_t deadline_after_end(struct channel *channel, int64_t deadline)
{
    int status;

    channel->command_ended = true;
    if (has_ended(channel, 0, &status) && status != 0)
        return MIN(deadline, deadline_after(STATUS_WAIT_MS * MILLISECOND));
    return deadline;
}

static bool is_request_read(const struct channel *channel)
{
    int unread;

    return ioctl(channel->child.input, FIONREAD, &unread) == 0 && unread == 0;
}

static bool await_streams(const struct channel *channel, struct pollfd *watch, size_t count,
                          int64_t deadline, GError **error)
{
    struct supervisor *supervisor = channel->supervisor;

    if (!supervisor) {
        int64_t left = MAX(deadline - g_get_monotonic_time(), 0);

        poll(watch, count, (int)(left / G_TIME_SPAN_MILLISECOND + 1));
        return true;
    }
    enum supervisor_outcome outcome = supervisor_run(supervisor, watch, count, deadline, error);

    /* If time cannot help, it may be waiting for a process that is not supervised. */
    if (outcome == SUPERVISOR_IDLE && poll(watch, count, 0) == 0 &&
        !supervisor_hurry(supervisor, is_request_read(channel)))
        poll(watch, count, OUTSIDE_WAIT_MS);
    return outcome != SUPERVISOR_FAILED;
}

const GString *channel_exchange(struct channel *channel, const char *line, uint64_t timeout,
                                GError **error)
{
    g_autofree char *request = g_strconcat(line, "\n", NULL);
    size_t size = strlen(request);
    size_t written = write_some(channel, request, size);
    int64_t deadline = deadline_after(timeout);
    bool whole = false;

    if (channel->supervisor)
        supervisor_expect_reply(channel->supervisor);
    g_string_truncate(channel->incoming, 0);
    while (!whole) {
        struct pollfd watch[] = {
            {.fd = channel->child.output, .events = POLLIN},
            {.fd = written < size ? channel->child.input : -1, .events = POLLOUT},
            {.fd = channel->errors_ended ? -1 : channel->child.errors, .events = POLLIN},
            {.fd = channel->command_ended ? -1 : channel->child.control, .events = POLLIN},
        };

        if (g_get_monotonic_time() >= deadline) {
            fail_as_late(channel, timeout, error);
            return NULL;
        }
        if (!await_streams(channel, watch, G_N_ELEMENTS(watch), deadline, error))
            return NULL;
        if (watch[1].revents)
            written += write_some(channel, request + written, size - written);
        if (watch[2].revents)
            read_errors(channel);
        if (watch[3].revents)
            deadline = deadline_after_end(channel, deadline);
        if (watch[0].revents && !read_output(channel, &whole, error))
            return NULL;
    }
    return channel->incoming;
}

bool channel_settle(struct channel *channel, uint64_t timeout, GError **error)
{
    int64_t deadline = deadline_after(timeout);

    while (g_get_monotonic_time() < deadline) {
        struct pollfd watch[] = {
            {.fd = -1},
            {.fd = channel->errors_ended ? -1 : channel->child.errors, .events = POLLIN},
        };
        enum supervisor_outcome outcome =
            supervisor_run(channel->supervisor, watch, G_N_ELEMENTS(watch), deadline, error);

        if (outcome != SUPERVISOR_BUSY)
            return outcome == SUPERVISOR_IDLE;
        if (watch[1].revents)
            read_errors(channel);
    }
    return fail_as(error, ERROR_IUT_HUNG, "went on for %s without waiting for anything",
                   units_show_time(timeout).text);
}
