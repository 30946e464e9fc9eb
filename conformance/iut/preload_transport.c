/* Virtual time where a sandbox forbids the supervisor. The preload library takes over the command's
 * packets and its clock, and the other requests go to the command itself. */
#include "common/program.h"
#include "preload/messages.h"
#include "protocol.h"
#include "transport.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct preloaded {
    struct transport base;
    struct transport *inner;
    uint64_t timeout;
    int listener;
    int link; /* or -1 */
    uint16_t own_port;
    uint64_t active_at;
    uint64_t next;
    unsigned events;
    struct srdlab_reply *reply; /* the one in hand */
    struct {
        struct preload_message message;
        uint8_t bytes[PRELOAD_MAX_DATAGRAM];
    } received;
};

static bool is_readable(const struct preloaded *self, int descriptor)
{
    int ready;

    while ((ready = poll(&(struct pollfd){descriptor, POLLIN, 0}, 1,
                         (int)MIN(self->timeout / MILLISECOND + 1, INT_MAX))) < 0 &&
           errno == EINTR)
        continue;
    return ready > 0;
}

/* Anyone can reach an abstract name. */
static bool accept_link(struct preloaded *self)
{
    while (self->link < 0 && is_readable(self, self->listener)) {
        struct ucred peer;
        socklen_t size = sizeof peer;

        self->link = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC);
        if (getsockopt(self->link, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
            peer.uid != geteuid()) {
            close(self->link);
            self->link = -1;
        }
    }
    return self->link >= 0;
}

static void forward_event(struct srdlab_reply *inner, const struct srdlab_event *event)
{
    struct preloaded *self = inner->owner;

    self->events++;
    self->reply->emit(self->reply, event);
}

static bool call_inner(struct preloaded *self, const struct srdlab_request *request,
                       struct srdlab_reply *reply, GError **error)
{
    *reply = protocol_blank_reply();
    reply->emit = forward_event;
    reply->owner = self;
    return self->inner->call(self->inner, request, reply, error);
}

/* Its own transport can tell best how it ended. */
static bool explain_end(struct preloaded *self, GError **error)
{
    struct srdlab_request request = protocol_blank_request(SRDLAB_ADVANCE);
    struct srdlab_reply reply;

    return call_inner(self, &request, &reply, error) &&
           fail(error, "does not wait through the C library, as a static program would "
                       "not" REAL_TIME_ADVICE);
}

/* A program may start itself anew at a reset, and what it sends then is lost, as in a power cut. */
static bool await_idle(struct preloaded *self, uint64_t now, bool is_reset, GError **error)
{
    const struct preload_message *received = &self->received.message;

    while (accept_link(self)) {
        if (!is_readable(self, self->link))
            return fail_as(error, ERROR_IUT_HUNG, "neither replied nor waited for %s",
                           units_show_time(self->timeout).text);
        ssize_t size =
            recv(self->link, &self->received, sizeof self->received, 0) - (ssize_t)sizeof *received;

        if (size < 0) {
            close(self->link);
            self->link = -1;
            if (!is_reset)
                break;
        } else if (received->kind == PRELOAD_UNFIT) {
            return fail(error, "cannot run in virtual time, since %.100s" REAL_TIME_ADVICE,
                        self->received.bytes);
        } else if (received->kind == PRELOAD_IDLE) {
            self->active_at = self->events > 0 ? now : self->active_at;
            self->next =
                MAX(received->time, now + 1 + (now - self->active_at) / IDLE_SLACK_DIVISOR);
            self->next = MIN(self->next, SRDLAB_NEVER);
            return true;
        } else if (!is_reset) {
            forward_event(&(struct srdlab_reply){.owner = self},
                          &(struct srdlab_event){SRDLAB_SENT, received->address, received->port,
                                                 .data = {self->received.bytes, (size_t)size}});
        }
    }
    return explain_end(self, error);
}

static void resume(const struct preloaded *self, struct preload_message message,
                   struct srdlab_bytes bytes)
{
    struct iovec parts[] = {{&message, sizeof message}, {(void *)bytes.data, bytes.size}};

    sendmsg(self->link, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
}

static bool call_and_wait(struct preloaded *self, const struct srdlab_request *request,
                          struct srdlab_reply *reply, GError **error)
{
    g_autoptr(GError) cause = NULL;

    resume(self,
           (struct preload_message){PRELOAD_GO, 0, true, request->op == SRDLAB_CONFIGURE,
                                    request->now, .seed = request->seed},
           (struct srdlab_bytes){0});
    if (call_inner(self, request, reply, &cause))
        return await_idle(self, request->now, request->op == SRDLAB_RESET, error);
    bool is_unsupported =
        recv(self->link, &self->received, sizeof self->received, MSG_DONTWAIT | MSG_PEEK) > 0 &&
        self->received.message.kind == PRELOAD_UNFIT;

    if (is_unsupported)
        return await_idle(self, request->now, false, error);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

/* Lets it act on the time and on any datagram, and then asks what came of that. */
static bool wake(struct preloaded *self, struct preload_message message,
                 struct srdlab_bytes datagram, GError **error)
{
    struct srdlab_request poll = protocol_blank_request(SRDLAB_ADVANCE);
    struct srdlab_reply reply;

    poll.now = poll.until = message.time;
    resume(self, message, datagram);
    if (!await_idle(self, message.time, false, error) || !call_and_wait(self, &poll, &reply, error))
        return false;
    self->reply->error = reply.error;
    return true;
}

static bool advance(struct preloaded *self, const struct srdlab_request *request, GError **error)
{
    struct srdlab_reply *reply = self->reply;

    while (self->next <= request->until && self->events == 0 && !reply->error) {
        reply->now = MAX(self->next, request->now);
        if (!wake(self, (struct preload_message){PRELOAD_GO, .time = reply->now},
                  (struct srdlab_bytes){0}, error))
            return false;
    }
    if (self->events == 0)
        reply->now = request->until;
    return true;
}

static bool forward(struct preloaded *self, const struct srdlab_request *request, GError **error)
{
    struct srdlab_reply reply;

    if (request->op == SRDLAB_CONFIGURE)
        self->own_port = request->address.port;
    if ((request->op == SRDLAB_HELLO && !await_idle(self, 0, true, error)) ||
        !call_and_wait(self, request, &reply, error))
        return false;
    reply.emit = self->reply->emit;
    reply.owner = self->reply->owner;
    reply.clock = NULL;
    *self->reply = reply;
    return true;
}

static bool call(struct transport *transport, const struct srdlab_request *request,
                 struct srdlab_reply *reply, GError **error)
{
    struct preloaded *self = (struct preloaded *)transport;
    uint16_t port =
        request->dest_port == SRDLAB_NONE ? self->own_port : (uint16_t)request->dest_port;
    bool is_done;

    self->reply = reply;
    self->events = 0;
    if (request->op != SRDLAB_ADVANCE)
        self->active_at = request->now;
    if (request->op == SRDLAB_ADVANCE)
        is_done = advance(self, request, error);
    else if (request->op == SRDLAB_PACKET)
        is_done = wake(self,
                       (struct preload_message){PRELOAD_GO, port, .time = request->now,
                                                .address = request->address},
                       request->data, error);
    else
        is_done = forward(self, request, error);
    reply->next = self->next;
    return is_done;
}

static char *stderr_tail(struct transport *transport)
{
    struct transport *inner = ((struct preloaded *)transport)->inner;

    return inner->stderr_tail(inner);
}

static void close_transport(struct transport *transport)
{
    struct preloaded *self = (struct preloaded *)transport;

    if (self->link >= 0)
        close(self->link);
    close(self->listener);
    if (self->inner)
        self->inner->close(self->inner);
    g_free(self);
}

/* gcc's ASan would otherwise refuse to follow another library. */
static char *with_preload(const char *command, const char *name, uint64_t seed)
{
    g_autofree char *library = program_installed(INSTALLED_LIBRARIES, "libsrdlab-preload.so");
    g_autofree char *folder = g_path_get_dirname(library);
    g_autofree char *quoted = g_shell_quote(folder);

    /* By its folder, since LD_PRELOAD has no way to hold a space. */
    return g_strdup_printf("export " PRELOAD_VARIABLE "=%s " PRELOAD_SEED_VARIABLE "=%" PRIu64 " "
                           "LD_LIBRARY_PATH=%s\"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\" "
                           "LD_PRELOAD=\"libsrdlab-preload.so $LD_PRELOAD\" "
                           "ASAN_OPTIONS=\"$ASAN_OPTIONS:verify_asan_link_order=0\"\n%s",
                           name, seed, quoted, command);
}

struct transport *transport_open_preloaded(const struct iut_target *target, uint64_t seed,
                                           GError **error)
{
    struct preloaded *self = g_new0(struct preloaded, 1);
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    socklen_t size = sizeof name;
    struct iut_target changed = *target;

    self->base = (struct transport){call, stderr_tail, close_transport, NULL};
    self->timeout = target->timeout;
    self->link = -1;
    self->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    /* A name of no length has the kernel pick one. */
    if (bind(self->listener, (struct sockaddr *)&name, sizeof name.sun_family) != 0 ||
        listen(self->listener, 1) != 0 ||
        getsockname(self->listener, (struct sockaddr *)&name, &size) != 0) {
        fail(error, "cannot listen for the preload library: %s", g_strerror(errno));
    } else {
        g_autofree char *command = with_preload(target->command, name.sun_path + 1, seed);

        unsigned long persona = (unsigned long)personality(UINT32_MAX);

        /* Addresses in memory find their way into packets, as in SCTP's cookies. */
        personality(persona | ADDR_NO_RANDOMIZE);
        changed.command = command;
        self->inner = transport_open_json(&changed, error);
        personality(persona);
    }
    if (self->inner)
        return &self->base;
    close_transport(&self->base);
    return NULL;
}
