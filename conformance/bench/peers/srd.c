/* The reference on its UDP driver, with that driver's defaults. */
#include "peer.h"

#include <errno.h>
#include <srd/udp.h>
#include <string.h>

enum {
    POLLED_AT_ONCE = 64,
};

static struct srd_udp *udp;
static struct srd_cq *cq;
static struct srd_qp *qp;
static struct srd_sge source;
static struct srd_sge sink;
static struct srd_send_wr request = {.sges = &source, .sge_count = 1, .dest_qp = 1};

static void require(int error)
{
    errno = error;
    sample_require(!error, "libsrd");
}

static struct srd_address address_of(const struct sockaddr_in *name)
{
    struct srd_address address = {{[10] = 0xFF, 0xFF}, ntohs(name->sin_port)};

    memcpy(address.ip + 12, &name->sin_addr, sizeof name->sin_addr);
    return address;
}

void peer_open(const struct peer_config *config)
{
    const struct srd_address other = address_of(&config->other);
    struct srd_config device;
    struct srd_pd *pd;

    srd_udp_config_init(&device);
    device.address = address_of(&config->own);
    device.mtu = config->mtu;
    source = (struct srd_sge){(uintptr_t)peer_outgoing, config->size, 0};
    sink = (struct srd_sge){(uintptr_t)peer_incoming, config->size, 0};
    require(srd_udp_open(&device, &udp));
    require(srd_pd_create(srd_udp_device(udp), NULL, &pd));
    require(srd_cq_create(srd_udp_device(udp), 1, &cq));
    require(srd_qp_create(
        pd, &(struct srd_qp_config){cq, cq, config->depth, config->depth, .number = 1}, &qp));
    require(srd_qp_start(qp));
    require(srd_region_register(pd, source.address, source.length, 0, &source.key));
    require(srd_region_register(pd, sink.address, sink.length, SRD_LOCAL_WRITE, &sink.key));
    require(srd_ah_create(pd, &other, &request.ah));
    for (uint32_t i = 0; i < config->depth; i++)
        require(srd_post_recv(qp, 0, &sink, 1));
}

bool peer_send(void)
{
    return srd_post_send(qp, &request) == 0;
}

uint64_t peer_work(uint64_t wait)
{
    struct srd_completion completions[POLLED_AT_ONCE];
    uint64_t received = 0;

    require(srd_udp_poll(udp, wait));
    for (size_t count; (count = srd_cq_poll(cq, completions, POLLED_AT_ONCE)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            if (completions[i].status != SRD_SUCCESS)
                sample_fail("a WR failed: %s", srd_status_text(completions[i].status));
            if (completions[i].opcode == SRD_OP_RECV) {
                require(srd_post_recv(qp, 0, &sink, 1));
                received++;
            }
        }
    }
    return received;
}
