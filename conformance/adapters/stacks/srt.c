/* srd-srt-iut: libsrt's message API in file mode, with the library's own threads.
 *
 * Messages have no time to live, and may be delivered out of order. The timeouts are SRT's
 * defaults. Each host listens, and calls a peer from the same port when it has something to send
 * and no connection. SRT reports only how much is unacknowledged, and that a connection broke. */
#include "stack.h"

#include <srt.h>

enum {
    BACKLOG = STACK_MAX_PEERS,
    PEER_IDLE_TIMEOUT_S = 5,
    ACK_INTERVAL_MS = 10,
    ETHERNET_MTU = 1500, /* SRT's largest packet */
    NO_TIME_TO_LIVE = -1,
};

/* A connection on which this host sends. */
struct call {
    struct stack_peer *peer;
    SRTSOCKET socket;
    bool has_messages; /* whose outcome has not been reported */
};

static struct sockaddr_in own_address;
static int mss;
static SRTSOCKET listener;
static GSList *calls;
static GArray *accepted;

static bool set(SRTSOCKET socket, SRT_SOCKOPT option, int value)
{
    return srt_setsockflag(socket, option, &value, sizeof value) != SRT_ERROR;
}

/* The type comes first, because setting it resets the other options. */
static SRTSOCKET bound_socket(void)
{
    SRTSOCKET socket = srt_create_socket();

    if (set(socket, SRTO_TRANSTYPE, SRTT_FILE) && set(socket, SRTO_MESSAGEAPI, true) &&
        set(socket, SRTO_SNDSYN, false) && set(socket, SRTO_RCVSYN, false) &&
        set(socket, SRTO_MSS, mss) &&
        srt_bind(socket, (const struct sockaddr *)&own_address, sizeof own_address) != SRT_ERROR)
        return socket;
    return SRT_INVALID_SOCK;
}

static const char *start(const struct srdlab_request *configure, struct srdlab_reply *reply)
{
    (void)reply;
    own_address = address_socket_name(&configure->address);
    mss = (int)MIN(configure->mtu, ETHERNET_MTU);
    accepted = g_array_new(false, false, sizeof(SRTSOCKET));
    srt_startup();
    /* It would log every look at a socket that has nothing. */
    srt_setloglevel(LOG_CRIT);
    listener = bound_socket();
    if (listener == SRT_INVALID_SOCK || srt_listen(listener, BACKLOG) == SRT_ERROR)
        return srt_getlasterror_str();
    return NULL;
}

static struct call *call_to(struct stack_peer *peer)
{
    if (!peer->own) {
        peer->own = g_memdup2(&(struct call){peer, SRT_INVALID_SOCK, false}, sizeof(struct call));
        calls = g_slist_append(calls, peer->own);
    }
    return peer->own;
}

static const char *send_one(struct stack_peer *peer, const struct srdlab_request *send, bool *again)
{
    struct call *call = call_to(peer);

    if (call->socket == SRT_INVALID_SOCK) {
        call->socket = bound_socket();
        if (call->socket == SRT_INVALID_SOCK ||
            srt_connect(call->socket, (const struct sockaddr *)&peer->address,
                        sizeof peer->address) == SRT_ERROR)
            return srt_getlasterror_str();
    }
    *again = srt_getsockstate(call->socket) != SRTS_CONNECTED;
    if (*again)
        return NULL;
    if (srt_sendmsg(call->socket, (const char *)send->data.data, (int)send->data.size,
                    NO_TIME_TO_LIVE, false) != SRT_ERROR) {
        call->has_messages = true;
        return NULL;
    }
    *again = srt_getlasterror(NULL) == SRT_EASYNCSND || srt_getlasterror(NULL) == SRT_ECONNLOST;
    return *again ? NULL : srt_getlasterror_str();
}

static void report(struct call *call, enum srdlab_event_type drained_or_lost)
{
    if (call->has_messages)
        stack_notify(drained_or_lost, call->peer);
    call->has_messages = false;
}

static void watch(struct call *call)
{
    size_t packets = 0;
    size_t bytes = 0;

    if (call->socket == SRT_INVALID_SOCK)
        return;
    if (srt_getsockstate(call->socket) >= SRTS_BROKEN) {
        report(call, SRDLAB_LOST);
        srt_close(call->socket);
        call->socket = SRT_INVALID_SOCK;
    } else if (call->has_messages &&
               srt_getsndbuffer(call->socket, &packets, &bytes) != SRT_ERROR && packets == 0) {
        report(call, SRDLAB_DRAINED);
    }
}

/* Returns false if the connection has ended. */
static bool receive(SRTSOCKET socket)
{
    static char message[STACK_MAX_MESSAGE];
    struct sockaddr_in from;
    int from_size = sizeof from;
    int size;

    while ((size = srt_recvmsg(socket, message, sizeof message)) > 0) {
        bool is_known = srt_getpeername(socket, (struct sockaddr *)&from, &from_size) != SRT_ERROR;

        stack_received(is_known ? &from : NULL, message, (size_t)size);
    }
    return size == SRT_ERROR && srt_getlasterror(NULL) == SRT_EASYNCRCV;
}

/* An SRT socket is not a descriptor, so this runs only at the adapter's tick. */
static int work(void)
{
    SRTSOCKET socket;

    while ((socket = srt_accept(listener, NULL, NULL)) != SRT_INVALID_SOCK)
        g_array_append_val(accepted, socket);
    for (guint i = accepted->len; i-- > 0;) {
        socket = g_array_index(accepted, SRTSOCKET, i);
        if (!receive(socket)) {
            srt_close(socket);
            g_array_remove_index(accepted, i);
        }
    }
    for (GSList *link = calls; link; link = link->next)
        watch(link->data);
    return -1;
}

int main(int argc, char **argv)
{
    /* It names no ceiling for its retransmission timeout. It gives up after a silence of both 5 s
     * and 17 timeouts, each of at least 300 ms. */
    static const struct stack stack = {
        "libsrt " SRT_VERSION_STRING,
        "drain",
        {.deadline = PEER_IDLE_TIMEOUT_S * SECOND,
         .idle = PEER_IDLE_TIMEOUT_S * SECOND * 2,
         .rto_max = PEER_IDLE_TIMEOUT_S * SECOND / 16,
         .latency = ACK_INTERVAL_MS * MILLISECOND},
        start,
        send_one,
        work,
    };

    return stack_main(&stack, argc, argv);
}
