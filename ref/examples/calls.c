/* srd-calls: many clients call one server, which keeps no transport state for any of them.
 *
 *     srd-calls serve ADDRESS
 *     srd-calls call ADDRESS COUNT
 *
 * The server has one counter. A call adds one to it and returns the sum, so a call that was carried
 * out twice or not at all would show. The client prints each result.
 *
 * A client first borrows a mailbox in the server's memory, with an unreliable datagram. For each
 * call it WRITEs the request there, and then READs the result. Both go through a stateless AH. The
 * server may see a WRITE more than once while its lease lasts, so calls are numbered. */
#include <srd/udp.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    RDMA_QP = 1,
    LENDING_QP = 2,
    QKEY = 0x43414C4C,
    MAILBOXES = 4096,
    DEPTH = 256,
    LENDING_TRIES = 100,
};

#define LENDING_TIMEOUT (100 * SRD_MS)

/* Both ends are taken to have the same byte order. */
struct mailbox {
    struct {
        uint64_t number; /* From 1. */
        uint64_t amount;
    } request;
    struct {
        uint64_t number; /* That of the last request that was carried out. */
        uint64_t sum;
    } result;
};

struct loan {
    uint64_t client; /* Chosen by the client, so that asking twice gets the same mailbox. */
    uint64_t address;
    uint32_t rkey;
};

struct endpoint {
    struct srd_udp *udp;
    struct srd_pd *pd;
    struct srd_cq *cq;
    struct srd_qp *rdma;
    struct srd_qp *lending;
    uint32_t key; /* Of `local`. */
    struct {
        struct loan loans[DEPTH];
        struct mailbox mailbox;
    } local;
};

static struct server {
    struct mailbox mailboxes[MAILBOXES];
    uint64_t borrowers[MAILBOXES];
    size_t lent;
    uint64_t sum;
} server;

static _Noreturn void die(const char *what, const char *why)
{
    (void)fprintf(stderr, "srd-calls: %s: %s\n", what, why);
    exit(EXIT_FAILURE);
}

static void check(int error, const char *what)
{
    if (error)
        die(what, strerror(error));
}

static struct srd_sge local_sge(const struct endpoint *end, const void *bytes, size_t size)
{
    return (struct srd_sge){(uintptr_t)bytes, (uint32_t)size, end->key};
}

static void await_loan(struct endpoint *end, uint64_t index)
{
    struct srd_sge sge = local_sge(end, &end->local.loans[index], sizeof(struct loan));

    check(srd_post_recv(end->lending, index, &sge, 1), "cannot post a receive");
}

static void create_objects(struct endpoint *end)
{
    struct srd_device *device = srd_udp_device(end->udp);

    check(srd_pd_create(device, NULL, &end->pd), "cannot create a domain");
    check(srd_cq_create(device, DEPTH, &end->cq), "cannot create a CQ");
    struct srd_qp_config config = {end->cq, end->cq, DEPTH, DEPTH, QKEY, .number = RDMA_QP};

    check(srd_qp_create(end->pd, &config, &end->rdma), "cannot create a QP");
    config.number = LENDING_QP;
    config.unreliable = true;
    check(srd_qp_create(end->pd, &config, &end->lending), "cannot create a QP");
    check(srd_qp_start(end->rdma), "cannot start a QP");
    check(srd_qp_start(end->lending), "cannot start a QP");
    check(srd_region_register(end->pd, (uintptr_t)&end->local, sizeof end->local, SRD_LOCAL_WRITE,
                              &end->key),
          "cannot register memory");
    for (uint64_t i = 0; i < DEPTH; i++)
        await_loan(end, i);
}

/* The WR's id is its AH, which the completion's reader destroys. A full queue is like a loss. */
static void send_loan(struct endpoint *end, const struct srd_address *to, const struct loan *loan)
{
    struct srd_send_wr wr = {
        .inline_data = loan, .inline_size = sizeof *loan, .dest_qp = LENDING_QP, .qkey = QKEY};

    check(srd_ah_create(end->pd, to, &wr.ah), "cannot create an AH");
    wr.id = wr.ah;
    if (srd_post_send(end->lending, &wr) != 0)
        srd_ah_destroy(end->pd, wr.ah);
}

/* The server */

static void *pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static bool read_memory(void *context, void *owner, uint64_t address, void *to, size_t size)
{
    (void)context;
    (void)owner;
    memcpy(to, pointer(address), size);
    return true;
}

/* The device places bytes through this function, so the server need not search its mailboxes. */
static bool write_memory(void *context, void *owner, uint64_t address, const void *from,
                         size_t size)
{
    uint64_t index = (address - (uintptr_t)server.mailboxes) / sizeof(struct mailbox);

    (void)context;
    (void)owner;
    memcpy(pointer(address), from, size);
    if (index >= MAILBOXES)
        return true;
    struct mailbox *mailbox = &server.mailboxes[index];

    if (mailbox->request.number == mailbox->result.number + 1) {
        server.sum += mailbox->request.amount;
        mailbox->result.sum = server.sum;
        mailbox->result.number++;
    }
    return true;
}

/* An address of 0 says that none is left. */
static struct loan lend(uint64_t client, uint32_t rkey)
{
    size_t index = 0;

    while (index < server.lent && server.borrowers[index] != client)
        index++;
    if (index == MAILBOXES)
        return (struct loan){.client = client};
    server.lent += index == server.lent;
    server.borrowers[index] = client;
    return (struct loan){client, (uintptr_t)&server.mailboxes[index], rkey};
}

static _Noreturn void serve(struct endpoint *end, struct srd_config config)
{
    const struct srd_udp_host host = {.read = read_memory, .write = write_memory};
    struct srd_completion done;
    uint32_t rkey;

    config.extensions = SRD_EXTENSION_STATELESS;
    check(srd_udp_open_hosted(&config, &host, &end->udp),
          "cannot listen; give one address of this host");
    create_objects(end);
    check(srd_region_register(end->pd, (uintptr_t)server.mailboxes, sizeof server.mailboxes,
                              SRD_REMOTE_READ | SRD_REMOTE_WRITE | SRD_STATELESS, &rkey),
          "cannot register the mailboxes");
    (void)fprintf(stderr, "srd-calls: serving on UDP port %u\n", srd_udp_address(end->udp)->port);
    for (;;) {
        check(srd_udp_poll(end->udp, SRD_SECOND), "cannot receive");
        while (srd_cq_poll(end->cq, &done, 1)) {
            if (done.opcode == SRD_OP_SEND) {
                srd_ah_destroy(end->pd, (uint32_t)done.id);
                continue;
            }
            if (done.status == SRD_SUCCESS && done.length == sizeof(struct loan)) {
                struct loan loan = lend(end->local.loans[done.id].client, rkey);

                send_loan(end, &done.source, &loan);
            }
            await_loan(end, done.id);
        }
    }
}

/* The client */

static struct loan borrow(struct endpoint *end, const struct srd_address *address)
{
    struct loan wanted = {.client = srd_udp_now() << 16 | srd_udp_address(end->udp)->port};
    struct srd_completion done;

    for (int tries = 0; tries < LENDING_TRIES; tries++) {
        send_loan(end, address, &wanted);
        for (srd_time until = srd_udp_now() + LENDING_TIMEOUT; srd_udp_now() < until;) {
            check(srd_udp_poll(end->udp, LENDING_TIMEOUT), "cannot receive");
            while (srd_cq_poll(end->cq, &done, 1)) {
                if (done.opcode == SRD_OP_RECV && end->local.loans[done.id].client == wanted.client)
                    return end->local.loans[done.id];
            }
        }
    }
    die("cannot borrow a mailbox", "the server does not answer");
}

static void transfer(struct endpoint *end, struct srd_send_wr wr, const void *part, size_t size)
{
    struct srd_sge sge = local_sge(end, part, size);
    struct srd_completion done = {0};

    wr.sges = &sge;
    wr.sge_count = 1;
    wr.remote_address += sge.address - (uintptr_t)&end->local.mailbox;
    check(srd_post_send(end->rdma, &wr), "cannot post");
    while (done.qp_number != RDMA_QP) {
        if (srd_cq_poll(end->cq, &done, 1) == 0)
            check(srd_udp_poll(end->udp, SRD_SECOND), "cannot receive");
    }
    if (done.status != SRD_SUCCESS)
        die("the call failed", srd_status_text(done.status));
}

static void call(struct endpoint *end, struct srd_config config, uint64_t count)
{
    const struct srd_address address = config.address;
    struct mailbox *mailbox = &end->local.mailbox;

    check(srd_udp_config_toward(&config, &address), "cannot reach the server");
    check(srd_udp_open(&config, &end->udp), "cannot open a device");
    create_objects(end);
    struct loan loan = borrow(end, &address);
    struct srd_send_wr wr = {
        .dest_qp = RDMA_QP, .qkey = QKEY, .remote_address = loan.address, .rkey = loan.rkey};

    if (loan.address == 0)
        die("cannot borrow a mailbox", "the server has lent them all");
    check(srd_ah_create_stateless(end->pd, &address, &wr.ah), "cannot create an AH");
    for (mailbox->request.amount = 1; mailbox->request.number++ < count;) {
        wr.opcode = SRD_OP_WRITE;
        transfer(end, wr, &mailbox->request, sizeof mailbox->request);
        wr.opcode = SRD_OP_READ;
        while (mailbox->result.number != mailbox->request.number)
            transfer(end, wr, &mailbox->result, sizeof mailbox->result);
        printf("%" PRIu64 "\n", mailbox->result.sum);
    }
    srd_udp_close(end->udp);
}

int main(int count, char **words)
{
    static struct endpoint end;
    struct srd_config config;
    bool serves = count == 3 && strcmp(words[1], "serve") == 0;
    bool calls = count == 4 && strcmp(words[1], "call") == 0 && *words[3] &&
                 strspn(words[3], "0123456789") == strlen(words[3]);

    srd_udp_config_init(&config);
    config.ack_delay = 0;
    if (!(serves || calls) || srd_address_parse(words[2], &config.address) != 0) {
        (void)fputs("usage: srd-calls serve ADDRESS[:PORT]\n"
                    "       srd-calls call ADDRESS[:PORT] COUNT\n",
                    stderr);
        return 2;
    }
    if (serves)
        serve(&end, config);
    call(&end, config, strtoull(words[3], NULL, 10));
    return fflush(stdout) != 0;
}
