/* The reference on its UDP driver, with that driver's defaults. */
#include "transfer.h"

#include <errno.h>
#include <srd/udp.h>
#include <string.h>

enum {
    QP_NUMBER = 1,
};

static struct endpoint {
    struct srd_udp *udp;
    struct srd_pd *pd;
    struct srd_cq *cq;
    struct srd_qp *qp;
    uint32_t key;
} ends[ENDS];

static uint32_t ah;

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

static void open_end(struct transfer *transfer, enum end end)
{
    const struct srd_address other = address_of(&transfer->addresses[!end]);
    struct endpoint *self = &ends[end];
    struct srd_qp_config qp = {
        .send_depth = transfer->count, .recv_depth = transfer->count, .number = QP_NUMBER};
    struct srd_config config;

    srd_udp_config_init(&config);
    require(srd_udp_config_toward(&config, &other));
    config.address = address_of(&transfer->addresses[end]);
    require(srd_udp_open(&config, &self->udp));
    require(srd_pd_create(srd_udp_device(self->udp), NULL, &self->pd));
    require(srd_cq_create(srd_udp_device(self->udp), transfer->count, &self->cq));
    qp.send_cq = qp.recv_cq = self->cq;
    require(srd_qp_create(self->pd, &qp, &self->qp));
    require(srd_qp_start(self->qp));
    require(srd_region_register(self->pd, (uintptr_t)transfer->buffers[end],
                                (uint64_t)transfer->count * transfer->size, SRD_LOCAL_WRITE,
                                &self->key));
    transfer->watches[end] = (struct pollfd){.fd = srd_udp_descriptor(self->udp), .events = POLLIN};
}

static struct srd_sge sge_of(const struct transfer *transfer, enum end end, uint32_t number)
{
    return (struct srd_sge){(uintptr_t)transfer_slot(transfer, end, number),
                            transfer_length(transfer, number), ends[end].key};
}

static void open_srd(struct transfer *transfer)
{
    const struct srd_address receiver = address_of(&transfer->addresses[RECEIVER]);

    open_end(transfer, SENDER);
    open_end(transfer, RECEIVER);
    require(srd_ah_create(ends[SENDER].pd, &receiver, &ah));
    for (uint32_t number = 0; number < transfer->count; number++) {
        struct srd_sge sge = sge_of(transfer, RECEIVER, number);

        require(srd_post_recv(ends[RECEIVER].qp, number, &sge, 1));
    }
}

static void send_srd(struct transfer *transfer, uint32_t number)
{
    struct srd_sge sge = sge_of(transfer, SENDER, number);
    struct srd_send_wr wr = {
        .opcode = SRD_OP_SEND, .sges = &sge, .sge_count = 1, .ah = ah, .dest_qp = QP_NUMBER};

    require(srd_post_send(ends[SENDER].qp, &wr));
}

static uint64_t work_end(struct transfer *transfer, enum end end)
{
    struct srd_completion completion;

    require(srd_udp_poll(ends[end].udp, 0));
    while (srd_cq_poll(ends[end].cq, &completion, 1) > 0) {
        if (completion.status != SRD_SUCCESS)
            transfer->has_given_up = true;
        else if (end == RECEIVER)
            transfer_deliver(transfer, transfer_slot(transfer, end, (uint32_t)completion.id),
                             completion.length);
    }
    return srd_device_deadline(srd_udp_device(ends[end].udp));
}

static uint64_t work_srd(struct transfer *transfer)
{
    uint64_t sender = work_end(transfer, SENDER);
    uint64_t receiver = work_end(transfer, RECEIVER);

    return MIN(sender, receiver);
}

const struct transport srd_transport = {"srd", open_srd, send_srd, work_srd};
