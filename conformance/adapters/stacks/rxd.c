/* srd-rxd-iut: libfabric's reliable datagram endpoint over UDP, udp;ofi_rxd.
 *
 * It asks for no ordering, and for completions that mean delivery. The provider has no setting for
 * its timers. */
#include "adapters/stacks/frame.h"

#include <arpa/inet.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <signal.h>
#include <stdio.h>

enum {
    RECEIVES = 128,
    /* It doubles its wait from 1 ms up to this, and gives up after 50 times. */
    LONGEST_WAIT_MS = 4000,
    WAITS_AT_THE_CEILING = 38,
};

/* A send's or a receive's. */
struct buffer {
    struct fi_context2 context;
    uint64_t id;
    uint8_t bytes[];
};

static struct fid_av *addresses;
static struct fid_cq *queue;
static struct fid_ep *endpoint;

static void post_receive(struct buffer *buffer)
{
    buffer->id = SRDLAB_NONE;
    fi_recv(endpoint, buffer->bytes, FRAME_MAX_MESSAGE, NULL, FI_ADDR_UNSPEC, buffer);
}

static int find_provider(const struct srdlab_address *address, struct fi_info **info)
{
    struct fi_info *hints = fi_allocinfo();
    g_autofree char *port = g_strdup_printf("%u", address->port);

    hints->caps = FI_MSG;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->addr_format = FI_SOCKADDR_IN;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
    hints->fabric_attr->prov_name = g_strdup("udp;ofi_rxd");
    int error =
        fi_getinfo(FI_VERSION(1, 17), address_show_ip(address).text, port, FI_SOURCE, hints, info);

    fi_freeinfo(hints);
    return error;
}

static const char *start(const struct srdlab_request *configure, struct srdlab_reply *reply)
{
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fi_info *info;
    int error = find_provider(&configure->address, &info);

    (void)reply;
    error = error ? error : fi_fabric(info->fabric_attr, &fabric, NULL);
    error = error ? error : fi_domain(fabric, info, &domain, NULL);
    error = error ? error
                  : fi_av_open(domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &addresses, NULL);
    error = error
                ? error
                : fi_cq_open(domain, &(struct fi_cq_attr){.size = 4096, .format = FI_CQ_FORMAT_MSG},
                             &queue, NULL);
    error = error ? error : fi_endpoint(domain, info, &endpoint, NULL);
    error = error ? error : fi_ep_bind(endpoint, &addresses->fid, 0);
    error = error ? error : fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV);
    error = error ? error : fi_enable(endpoint);
    for (int i = 0; i < RECEIVES && !error; i++)
        post_receive(g_malloc(sizeof(struct buffer) + FRAME_MAX_MESSAGE));
    return error ? fi_strerror(-error) : NULL;
}

static const char *send_one(struct frame_peer *peer, const struct srdlab_request *send, bool *again)
{
    if (!peer->own) {
        peer->own = g_new(fi_addr_t, 1);
        if (fi_av_insert(addresses, &peer->address, 1, peer->own, 0, NULL) != 1)
            return "libfabric refuses the address";
    }
    struct buffer *buffer = g_malloc(sizeof *buffer + send->data.size);

    buffer->id = send->id;
    memcpy(buffer->bytes, send->data.data, send->data.size);
    ssize_t error =
        fi_send(endpoint, buffer->bytes, send->data.size, NULL, *(fi_addr_t *)peer->own, buffer);

    if (error)
        g_free(buffer);
    *again = error == -FI_EAGAIN;
    return error && !*again ? fi_strerror((int)-error) : NULL;
}

static void finish(struct buffer *buffer, size_t size, uint64_t status)
{
    if (buffer->id != SRDLAB_NONE) {
        frame_completed(buffer->id, status);
        g_free(buffer);
        return;
    }
    if (status == FRAME_SUCCESS)
        frame_received(NULL, buffer->bytes, size);
    post_receive(buffer);
}

/* It makes progress only inside these calls, and a packet's successor may wait for the next. */
static int work(void)
{
    for (int empty = 0; empty < 2;) {
        struct fi_cq_msg_entry done;
        struct fi_cq_err_entry failed = {0};
        ssize_t count = fi_cq_read(queue, &done, 1);

        if (count == 1)
            finish(done.op_context, done.len, FRAME_SUCCESS);
        else if (count == -FI_EAVAIL && fi_cq_readerr(queue, &failed, 0) == 1)
            finish(failed.op_context, 0, FRAME_FAILED);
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

    /* Debian's libfabric loads PSM, whose handler hides a crash and leaves a file behind. */
    (void)signal(SIGSEGV, SIG_DFL);
    g_setenv("FI_PROVIDER", "udp,ofi_rxd", true);
    return frame_main(&stack, argc, argv);
}
