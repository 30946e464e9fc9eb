#include "node.h"

#include "commands.h"
#include "device/server/control_socket.h"
#include "process.h"
#include "sysfs.h"

#include <sys/epoll.h>
#include <unistd.h>

struct efa_node {
    struct efa_card *card;
    struct sysfs sysfs;
    struct control_socket control;
    int epoll;
    GList *connections;
    bool was_opened;
};

struct connection {
    struct efa_node *node;
    int socket;
    pid_t pid;
    int memory;                  /* the process's /proc/self/mem until UVERBS_MAPPED, or -1 */
    struct efa_context *context; /* or NULL */
    bool is_connected;           /* to the process's memory */
};

/* One request, with the descriptors that come and go. Either is -1 if there is none. */
struct exchange {
    struct uverbs_request request;
    struct uverbs_reply reply;
    int given;
    int returned;
};

static void watch(const struct efa_node *node, int descriptor, void *subject)
{
    epoll_ctl(node->epoll, EPOLL_CTL_ADD, descriptor,
              &(struct epoll_event){EPOLLIN, {.ptr = subject}});
}

static void close_if_open(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

struct efa_node *efa_node_open(struct efa_card *card, const char *folder, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/" UVERBS_NODE "%u", folder, card->config.index);
    int listener = control_socket_listen(path);

    if (listener < 0) {
        fail(error, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    struct efa_node *node = g_new0(struct efa_node, 1);

    node->card = card;
    node->control = control_socket_open(listener);
    node->epoll = epoll_create1(EPOLL_CLOEXEC);
    watch(node, listener, node);
    if (!sysfs_create(&node->sysfs, folder, card, error))
        g_clear_pointer(&node, efa_node_close);
    return node;
}

static void disconnect(struct connection *connection)
{
    struct efa_node *node = connection->node;

    g_clear_pointer(&connection->context, efa_context_close);
    epoll_ctl(node->epoll, EPOLL_CTL_DEL, connection->socket, NULL);
    close(connection->socket);
    close_if_open(connection->memory);
    node->connections = g_list_remove(node->connections, connection);
    g_free(connection);
}

void efa_node_close(struct efa_node *node)
{
    for (GList *next = node->connections, *link; (link = next);) {
        next = link->next;
        disconnect(link->data);
    }
    control_socket_close(&node->control);
    close(node->control.listener);
    close(node->epoll);
    sysfs_close(&node->sysfs);
    g_free(node);
}

int efa_node_descriptor(const struct efa_node *node)
{
    return node->epoll;
}

void efa_node_refresh(struct efa_node *node)
{
    sysfs_refresh(&node->sysfs, node->card);
}

bool efa_node_was_opened(const struct efa_node *node)
{
    return node->was_opened;
}

static void accept_connection(struct efa_node *node)
{
    int socket = control_socket_accept(&node->control);
    struct peer_process peer;

    if (socket < 0 || control_socket_identify(socket, &peer) != 0) {
        close_if_open(socket);
        return;
    }
    close_if_open(peer.process);
    struct connection *connection = g_new(struct connection, 1);

    *connection = (struct connection){node, socket, peer.pid, .memory = -1};
    node->connections = g_list_prepend(node->connections, connection);
    watch(node, socket, connection);
}

static int take(int *descriptor)
{
    int taken = *descriptor;

    *descriptor = -1;
    return taken;
}

static int open_context(struct connection *connection, struct exchange *exchange)
{
    struct efa_node *node = connection->node;

    node->was_opened = true;
    if (connection->context || !node->card->engine)
        return ENODEV;
    connection->context = efa_context_open(node->card, connection->pid);
    if (!connection->context)
        return errno;
    connection->memory = take(&exchange->given);
    exchange->returned = dup(connection->context->file);
    return exchange->returned < 0 ? errno : 0;
}

static int connect_memory(struct connection *connection, uint64_t probe_address)
{
    struct memory *memory = &connection->context->memory;
    int error = connection->is_connected
                    ? EPROTO
                    : memory_connect(memory, take(&connection->memory), probe_address);

    if (!error) {
        connection->is_connected = true;
        memory_prefer_pid(memory);
    }
    return error;
}

static int run_command(struct efa_context *context, struct exchange *exchange)
{
    /* This copies the command, so that the process cannot change it between a check and its use. */
    struct efa_call call = {context, context->page->command, exchange->request.value,
                            .given = exchange->given};

    int error = efa_call_run(&call);

    exchange->reply.parts = call.response;
    exchange->returned = call.returned;
    return error;
}

static int handle_request(struct connection *connection, struct exchange *exchange)
{
    uint32_t op = exchange->request.op;

    if (exchange->request.version != UVERBS_VERSION)
        return EPROTO;
    if (op == UVERBS_REFRESH) {
        efa_node_refresh(connection->node);
        return 0;
    }
    if (op == UVERBS_OPEN)
        return open_context(connection, exchange);
    if (!connection->context)
        return EPROTO;
    if (op == UVERBS_MAPPED)
        return connect_memory(connection, exchange->request.value);
    if (op == UVERBS_WATCH) {
        efa_process_watch(connection->context->process, take(&exchange->given));
        return 0;
    }
    return op == UVERBS_COMMAND && connection->is_connected
               ? run_command(connection->context, exchange)
               : EPROTO;
}

static void serve_request(struct connection *connection)
{
    struct exchange exchange = {.returned = -1};
    int error = abi_receive_message(connection->socket, &exchange.request, sizeof exchange.request,
                                    &exchange.given, MSG_DONTWAIT);

    if (!error) {
        exchange.reply.error = handle_request(connection, &exchange);
        error = abi_send_message(connection->socket, &exchange.reply, sizeof exchange.reply,
                                 exchange.returned, MSG_DONTWAIT);
    }
    close_if_open(exchange.given);
    close_if_open(exchange.returned);
    if (error)
        disconnect(connection);
}

void efa_node_serve(struct efa_node *node)
{
    struct epoll_event event;

    if (epoll_wait(node->epoll, &event, 1, 0) != 1)
        return;
    if (event.data.ptr == node)
        accept_connection(node);
    else
        serve_request(event.data.ptr);
}
