#include "stack.h"

#include "iut/serve.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TICK_MS = 1,
};

static struct {
    const struct stack *stack;
    char **argv;
    struct stack_peer peers[STACK_MAX_PEERS];
    size_t peer_count;
    GQueue events;
    bool has_started;
    bool must_restart;
} self;

struct stack_peer *stack_peer_at(const struct sockaddr_in *address)
{
    struct stack_peer *peer = self.peers;

    while (peer < self.peers + self.peer_count &&
           (peer->address.sin_addr.s_addr != address->sin_addr.s_addr ||
            peer->address.sin_port != address->sin_port))
        peer++;
    if (peer == self.peers + STACK_MAX_PEERS)
        return NULL;
    if (peer == self.peers + self.peer_count)
        self.peers[self.peer_count++] = (struct stack_peer){SRDLAB_NONE, *address, NULL};
    return peer;
}

static void add_event(enum srdlab_event_type type, uint64_t id, uint64_t status, uint64_t peer)
{
    struct srdlab_event event = {type,
                                 .id = id,
                                 .status = status,
                                 .src_qp = SRDLAB_NONE,
                                 .peer = peer,
                                 .immediate = SRDLAB_NONE,
                                 .written = SRDLAB_NONE};

    g_queue_push_tail(&self.events, g_memdup2(&event, sizeof event));
}

void stack_received(const struct sockaddr_in *from, const void *data, size_t size)
{
    add_event(SRDLAB_RECEIVED, SRDLAB_NONE, STACK_SUCCESS, SRDLAB_NONE);
    struct srdlab_event *event = g_queue_peek_tail(&self.events);

    event->data = (struct srdlab_bytes){g_memdup2(data, size), size};
    if (from)
        event->address = address_from((const uint8_t *)&from->sin_addr, sizeof from->sin_addr,
                                      ntohs(from->sin_port));
}

void stack_completed(uint64_t id, uint64_t status)
{
    add_event(SRDLAB_COMPLETED, id, status, SRDLAB_NONE);
}

void stack_notify(enum srdlab_event_type drained_or_lost, const struct stack_peer *peer)
{
    if (peer->handle != SRDLAB_NONE)
        add_event(drained_or_lost, SRDLAB_NONE, 0, peer->handle);
}

static const char *connect_to(const struct srdlab_request *request)
{
    struct sockaddr_in address = address_socket_name(&request->address);
    struct stack_peer *peer = stack_peer_at(&address);

    if (peer)
        peer->handle = request->peer;
    return peer ? NULL : "too many peers";
}

static const char *send_to(const struct srdlab_request *request, struct srdlab_reply *reply)
{
    for (size_t i = 0; i < self.peer_count; i++) {
        if (self.peers[i].handle == request->peer)
            return self.stack->send(&self.peers[i], request, &reply->again);
    }
    return "no such peer";
}

static void hello(struct srdlab_reply *reply)
{
    reply->protocol = SRDLAB_PROTOCOL;
    reply->name = self.stack->name;
    reply->profile = "service";
    reply->clock = "wall";
    reply->completions = self.stack->completions;
    reply->timers = self.stack->timers;
    reply->max_message = STACK_MAX_MESSAGE;
    reply->max_peers = STACK_MAX_PEERS;
    reply->ipv4_only = true;
}

static void call(void *instance, const struct srdlab_request *request, struct srdlab_reply *reply)
{
    struct srdlab_event *event;

    (void)instance;
    reply->now = request->now;
    if (request->op == SRDLAB_HELLO) {
        hello(reply);
    } else if (request->op == SRDLAB_RESET) {
        self.must_restart = true;
        return;
    } else if (request->op == SRDLAB_CONFIGURE) {
        reply->error = self.stack->start(request, reply);
        self.has_started = !reply->error;
    } else if (!self.has_started) {
        reply->error = "not configured";
    } else if (request->op == SRDLAB_CONNECT) {
        reply->error = connect_to(request);
    } else if (request->op == SRDLAB_SEND) {
        reply->error = send_to(request, reply);
    }
    while ((event = g_queue_pop_head(&self.events))) {
        reply->emit(reply, event);
        g_free((void *)event->data.data);
        g_free(event);
    }
}

/* Re-executing is the surest way to drop all of a stack's state, and it sends no shutdown
 * packets. */
static void restart(int replies)
{
    dup2(replies, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
    execv("/proc/self/exe", self.argv);
    perror("cannot start anew");
    _exit(EXIT_FAILURE);
}

static void work(int replies)
{
    struct pollfd watch[] = {{STDIN_FILENO, POLLIN, 0}, {-1, POLLIN, 0}};

    if (self.must_restart)
        restart(replies);
    do
        watch[1].fd = self.has_started ? self.stack->work() : -1;
    while (poll(watch, G_N_ELEMENTS(watch), self.has_started ? TICK_MS : -1) <= 0 ||
           !watch[0].revents);
}

static void *open_instance(void)
{
    return &self;
}

/* Exits at once: the stack is not shut down, so a leak checker would report its memory. */
static void close_instance(void *instance)
{
    (void)instance;
    _exit(EXIT_SUCCESS);
}

int stack_main(const struct stack *stack, int argc, char **argv)
{
    static const struct srdlab_plugin plugin = {SRDLAB_PROTOCOL, open_instance, call,
                                                close_instance};

    self.stack = stack;
    self.argv = argv;
    return argc > 1 ? serve_as_program(&plugin, argc, argv) : serve_with_work(&plugin, work);
}
