/* srd-copy moves a file between two processes:
 *
 *     srd-copy receive 127.0.0.1 copy.bin &
 *     srd-copy send 127.0.0.1 original.bin
 *
 * SRD delivers each message once but in any order, so each begins with its offset in the file. When
 * all have succeeded, a last one with immediate data gives the file's size. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#include <srd/udp.h>

#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    QP_NUMBER = 1,
    QKEY = 0xC0B1,
    DEPTH = 128,
    CHUNK = 1100, /* fits any MTU */
};

#define TIMEOUT (5 * SRD_SECOND)
#define LINGER (500 * SRD_MS)

struct message {
    uint64_t offset; /* big-endian */
    uint8_t bytes[CHUNK];
};

struct endpoint {
    struct srd_udp *udp;
    struct srd_pd *pd;
    struct srd_cq *cq;
    struct srd_qp *qp;
    uint32_t key;
    struct message slots[DEPTH]; /* a WR's id is its slot */
};

static void check(int error, const char *what)
{
    if (error)
        errx(1, "%s: %s", what, strerror(error));
}

static void open_endpoint(struct endpoint *self, const struct srd_address *server, bool is_server)
{
    struct srd_qp_config qp = {
        .send_depth = DEPTH, .recv_depth = DEPTH, .qkey = QKEY, .number = QP_NUMBER};
    struct srd_config config;

    srd_udp_config_init(&config);
    if (is_server)
        config.address = *server;
    else
        check(srd_udp_config_toward(&config, server), "cannot reach that address");
    check(srd_udp_open(&config, &self->udp),
          "cannot use that address; give one of this host's own");
    check(srd_pd_create(srd_udp_device(self->udp), NULL, &self->pd), "protection domain");
    check(srd_cq_create(srd_udp_device(self->udp), DEPTH, &self->cq), "completion queue");
    qp.send_cq = self->cq;
    qp.recv_cq = self->cq;
    check(srd_qp_create(self->pd, &qp, &self->qp), "queue pair");
    check(srd_qp_start(self->qp), "queue pair");
    check(srd_region_register(self->pd, (uintptr_t)self->slots, sizeof self->slots, SRD_LOCAL_WRITE,
                              &self->key),
          "memory region");
}

/* Waits for a successful completion. False if there is none by `deadline`. */
static bool await(struct endpoint *self, srd_time deadline, struct srd_completion *completion)
{
    while (srd_cq_poll(self->cq, completion, 1) == 0) {
        if (srd_udp_now() >= deadline)
            return false;
        check(srd_udp_poll(self->udp, 100 * SRD_MS), "network");
    }
    if (completion->status != SRD_SUCCESS)
        errx(1, "transfer failed: %s", srd_status_text(completion->status));
    return true;
}

static uint64_t await_slot(struct endpoint *self)
{
    struct srd_completion completion;

    if (!await(self, srd_udp_now() + 4 * TIMEOUT, &completion))
        errx(1, "transfer failed: the receiver takes no more");
    return completion.id;
}

static void post_send(struct endpoint *self, uint32_t ah, uint64_t slot, uint64_t offset,
                      size_t size)
{
    struct srd_sge sge = {(uintptr_t)&self->slots[slot], (uint32_t)(sizeof offset + size),
                          self->key};
    struct srd_send_wr wr = {
        .id = slot,
        .opcode = SRD_OP_SEND,
        .sges = &sge,
        .sge_count = 1,
        .ah = ah,
        .dest_qp = QP_NUMBER,
        .qkey = QKEY,
        .has_immediate = size == 0,
    };

    self->slots[slot].offset = htobe64(offset);
    check(srd_post_send(self->qp, &wr), "send");
}

static uint64_t send_file(struct endpoint *self, const struct srd_address *server, const char *path)
{
    int file = open(path, O_RDONLY);
    uint64_t offset = 0;
    uint64_t pending = 0;
    uint32_t ah;

    if (file < 0)
        err(1, "%s", path);
    check(srd_ah_create(self->pd, server, &ah), "address handle");
    for (;;) {
        uint64_t slot = pending;

        if (pending == DEPTH) {
            slot = await_slot(self);
            pending--;
        }
        ssize_t size = read(file, self->slots[slot].bytes, CHUNK);

        if (size < 0)
            err(1, "%s", path);
        if (size == 0)
            break;
        post_send(self, ah, slot, offset, (size_t)size);
        offset += (uint64_t)size;
        pending++;
    }
    for (; pending > 0; pending--)
        await_slot(self);
    post_send(self, ah, 0, offset, 0);
    await_slot(self);
    close(file);
    return offset;
}

static void post_recv(struct endpoint *self, uint64_t slot)
{
    struct srd_sge sge = {(uintptr_t)&self->slots[slot], sizeof self->slots[slot], self->key};

    check(srd_post_recv(self->qp, slot, &sge, 1), "receive");
}

static uint64_t receive_file(struct endpoint *self, const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    struct srd_completion completion;
    uint64_t total = 0;

    if (file < 0)
        err(1, "%s", path);
    for (uint64_t slot = 0; slot < DEPTH; slot++)
        post_recv(self, slot);
    warnx("listening on port %u", srd_udp_address(self->udp)->port);
    for (srd_time deadline = SRD_NEVER;; deadline = srd_udp_now() + TIMEOUT) {
        if (!await(self, deadline, &completion))
            errx(1, "the sender went silent; %s is incomplete", path);
        const struct message *message = &self->slots[completion.id];
        ssize_t size = (ssize_t)completion.length - (ssize_t)sizeof message->offset;

        if (size < 0 || (completion.has_immediate && be64toh(message->offset) != total))
            errx(1, "the messages do not add up to one file; %s is incomplete", path);
        if (completion.has_immediate)
            break;
        if (pwrite(file, message->bytes, (size_t)size, (off_t)be64toh(message->offset)) != size)
            err(1, "%s", path);
        total += (uint64_t)size;
        post_recv(self, completion.id);
    }
    if (close(file) != 0)
        err(1, "%s", path);
    /* Stay a while, in case the last ACK was lost and the sender asks again. */
    await(self, srd_udp_now() + LINGER, &completion);
    return total;
}

int main(int argc, char **argv)
{
    static struct endpoint self;
    struct srd_address server;
    bool is_server = argc == 4 && strcmp(argv[1], "receive") == 0;

    if (argc != 4 || (!is_server && strcmp(argv[1], "send") != 0))
        errx(2, "usage: srd-copy send|receive ADDRESS[:PORT] FILE (the receiver's address)");
    if (srd_address_parse(argv[2], &server) != 0)
        errx(2, "'%s' is not an address such as 127.0.0.1:7373 or [::1]:7373", argv[2]);
    open_endpoint(&self, &server, is_server);
    uint64_t size = is_server ? receive_file(&self, argv[3]) : send_file(&self, &server, argv[3]);
    const struct srd_counters *counters = srd_device_counters(srd_udp_device(self.udp));

    printf("%" PRIu64 " bytes; %" PRIu64 " packets sent, %" PRIu64 " of them again\n", size,
           counters->tx_pkts, counters->retrans_pkts);
    srd_udp_close(self.udp);
    return 0;
}
