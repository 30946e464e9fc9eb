/* libfabric's udp;ofi_rxd. */
#include "peer.h"
#include "rxd_endpoint.h"

enum {
    DEPTH = 256, /* twice its window */
    READ_AT_ONCE = 64,
    DESCRIPTORS_SEARCHED = 1024,
};

static struct rxd rxd;
static fi_addr_t other;
static size_t size;
static struct fi_context2 contexts[2][DEPTH];
static GPtrArray *idle; /* contexts for sends */

static void post_receive(void *context)
{
    sample_require(fi_recv(rxd.endpoint, peer_incoming, size, NULL, FI_ADDR_UNSPEC, context) == 0,
                   "fi_recv");
}

/* The provider has no setting for its socket's buffers, so its users raise the system's default.
 * This has the same effect on one process. */
static void enlarge_buffers(const struct sockaddr_in *own)
{
    for (int fd = 0; fd < DESCRIPTORS_SEARCHED; fd++) {
        struct sockaddr_in name = {0};
        socklen_t length = sizeof name;

        if (getsockname(fd, (struct sockaddr *)&name, &length) == 0 && name.sin_family == AF_INET &&
            name.sin_port == own->sin_port) {
            peer_enlarge_buffers(fd);
            return;
        }
    }
    sample_fail("libfabric: the endpoint has no socket");
}

void peer_open(const struct peer_config *config)
{
    const char *problem = rxd_open(&config->own, &rxd);

    if (problem)
        sample_fail("libfabric: %s", problem);
    enlarge_buffers(&config->own);
    size = config->size;
    idle = g_ptr_array_new();
    sample_require(fi_av_insert(rxd.addresses, &config->other, 1, &other, 0, NULL) == 1,
                   "fi_av_insert");
    for (size_t i = 0; i < DEPTH; i++) {
        post_receive(&contexts[0][i]);
        g_ptr_array_add(idle, &contexts[1][i]);
    }
}

bool peer_send(void)
{
    if (idle->len == 0 ||
        fi_send(rxd.endpoint, peer_outgoing, size, NULL, other, idle->pdata[idle->len - 1]) != 0)
        return false;
    g_ptr_array_remove_index(idle, idle->len - 1);
    return true;
}

uint64_t peer_work(uint64_t wait)
{
    struct fi_cq_msg_entry done[READ_AT_ONCE];
    ssize_t count = fi_cq_read(rxd.queue, done, READ_AT_ONCE);
    uint64_t received = 0;

    (void)wait;
    if (count < 0 && count != -FI_EAGAIN)
        sample_fail("fi_cq_read: %s", fi_strerror((int)-count));
    for (ssize_t i = 0; i < count; i++) {
        received += (done[i].flags & FI_RECV) != 0;
        if (done[i].flags & FI_RECV)
            post_receive(done[i].op_context);
        else
            g_ptr_array_add(idle, done[i].op_context);
    }
    return received;
}
