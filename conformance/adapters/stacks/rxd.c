/* srd-rxd-iut: libfabric's reliable datagram endpoint over UDP, udp;ofi_rxd. The provider has no
 * setting for its timers. */
#include "bench/peers/rxd_endpoint.h"
#include "stack.h"

#include <string.h>

enum {
    RECEIVES = 128,
    /* It doubles its wait from 1 ms up to this, and returns up after 50 times. */
    LONGEST_WAIT_MS = 4000,
    WAITS_AT_THE_CEILING = 38,
};

/* The buffer of a send or a receive. A receive has the id SRDLAB_NONE. */
struct buffer {
    struct fi_context2 context;
    uint64_t id;
    uint8_t bytes[];
};

static struct rxd rxd;

static void post_receive(struct buffer *buffer)
{
    buffer->id = SRDLAB_NONE;
    fi_recv(rxd.endpoint, buffer->bytes, STACK_MAX_MESSAGE, NULL, FI_ADDR_UNSPEC, buffer);
}

static const char *start(const struct srdlab_request *configure, struct srdlab_reply *reply)
{
    const struct sockaddr_in own = address_socket_name(&configure->address);
    const char *problem = rxd_open(&own, &rxd);

    (void)reply;
    for (int i = 0; i < RECEIVES && !problem; i++)
        post_receive(g_malloc(sizeof(struct buffer) + STACK_MAX_MESSAGE));
    return problem;
}

static const char *send_one(struct stack_peer *peer, const struct srdlab_request *send, bool *again)
{
    if (!peer->own) {
        peer->own = g_new(fi_addr_t, 1);
        if (fi_av_insert(rxd.addresses, &peer->address, 1, peer->own, 0, NULL) != 1)
            return "libfabric refuses the address";
    }
    struct buffer *buffer = g_malloc(sizeof *buffer + send->data.size);

    buffer->id = send->id;
    memcpy(buffer->bytes, send->data.data, send->data.size);
    ssize_t error = fi_send(rxd.endpoint, buffer->bytes, send->data.size, NULL,
                            *(fi_addr_t *)peer->own, buffer);

    if (error)
        g_free(buffer);
    *again = error == -FI_EAGAIN;
    return error && !*again ? fi_strerror((int)-error) : NULL;
}

static void finish(struct buffer *buffer, size_t size, uint64_t status)
{
    if (buffer->id != SRDLAB_NONE) {
        stack_completed(buffer->id, status);
        g_free(buffer);
        return;
    }
    if (status == STACK_SUCCESS)
        stack_received(NULL, buffer->bytes, size);
    post_receive(buffer);
}

/* libfabric makes progress only inside these calls, and one call may leave work for the next. */
static int work(void)
{
    for (int empty = 0; empty < 2;) {
        struct fi_cq_msg_entry done;
        struct fi_cq_err_entry failed = {0};
        ssize_t count = fi_cq_read(rxd.queue, &done, 1);

        if (count == 1)
            finish(done.op_context, done.len, STACK_SUCCESS);
        else if (count == -FI_EAVAIL && fi_cq_readerr(rxd.queue, &failed, 0) == 1)
            finish(failed.op_context, 0, STACK_FAILED);
        else
            empty++;
    }
    return -1;
}

int main(int argc, char **argv)
{
    static const struct stack stack = {
        "libfabric udp;ofi_rxd",
        "each",
        {.deadline = MILLISECOND * LONGEST_WAIT_MS * WAITS_AT_THE_CEILING,
         .idle = MILLISECOND * LONGEST_WAIT_MS * WAITS_AT_THE_CEILING * 2,
         .rto_max = MILLISECOND * LONGEST_WAIT_MS,
         .latency = MILLISECOND},
        start,
        send_one,
        work,
    };

    return stack_main(&stack, argc, argv);
}
