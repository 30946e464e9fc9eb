/* srd-stream: checked messages from one emulated device to another, between two polling processes.
 *
 * A message begins with its sequence number, from which its size and all its other bytes follow.
 * SRD delivers in any order, so the receiver keeps a flag for each number. */
#include <srd/client.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SEND_DEPTH = 256,
    RECV_DEPTH = 1024,
    BATCH = 32,
    QKEY = 0x5D,
    HEADERS = 100, /* of IPv6, UDP and SRD, with room to spare */
    CHECK_FAILED = 1,
    CANNOT_RUN = 2,
};

/* What each process has on its device. A WR's id is the index of its buffer. */
struct end {
    struct srd_device *device;
    struct srd_pd *pd;
    struct srd_cq *cq;
    struct srd_qp *qp;
    uint32_t key;
    uint8_t buffers[RECV_DEPTH][SRD_MAX_SEND];
};

/* What the two agree on. Processes that are not parent and child would exchange this. */
struct plan {
    struct srd_address receiver;
    uint16_t receiver_qp;
    uint64_t count;
    uint32_t largest;
};

static void must(int error, const char *what)
{
    if (!error)
        return;
    (void)fprintf(stderr, "srd-stream: %s: %s\n", what, srd_client_error_text(error));
    exit(CANNOT_RUN);
}

static void check(bool holds, uint64_t number, const char *otherwise)
{
    if (holds)
        return;
    (void)fprintf(stderr, "srd-stream: message %" PRIu64 ": %s\n", number, otherwise);
    exit(CHECK_FAILED);
}

/* A step of Knuth's generator, whose upper bits are the random ones. */
static uint32_t draw(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*state >> 32);
}

/* Gives the size. Each power of two is about as likely as the next. */
static uint32_t compose(const struct plan *plan, uint64_t number, uint8_t *message)
{
    uint64_t state = number;
    uint32_t body = draw(&state) % (plan->largest - (uint32_t)sizeof number + 1);

    body >>= draw(&state) % 8;
    memcpy(message, &number, sizeof number);
    for (uint32_t i = 0; i < body; i++)
        message[sizeof number + i] = (uint8_t)draw(&state);
    return (uint32_t)sizeof number + body;
}

static void open_end(struct end *end, const char *socket)
{
    must(srd_client_attach(socket, &end->device), socket);
    must(srd_pd_create(end->device, NULL, &end->pd), "creating a PD");
    must(srd_region_register(end->pd, (uintptr_t)end->buffers, sizeof end->buffers, SRD_LOCAL_WRITE,
                             &end->key),
         "registering memory");
    must(srd_cq_create(end->device, RECV_DEPTH, &end->cq), "creating a CQ");
    struct srd_qp_config config = {end->cq, end->cq, SEND_DEPTH, RECV_DEPTH, .qkey = QKEY};

    must(srd_qp_create(end->pd, &config, &end->qp), "creating a QP");
    must(srd_qp_start(end->qp), "starting the QP");
}

static void post_message(struct end *end, const struct plan *plan, uint32_t ah, uint64_t buffer,
                         uint64_t number)
{
    uint8_t *message = end->buffers[buffer];
    struct srd_sge sge = {(uintptr_t)message, compose(plan, number, message), end->key};
    struct srd_send_wr wr = {
        .id = buffer,
        .opcode = SRD_OP_SEND,
        .sges = &sge,
        .sge_count = 1,
        .ah = ah,
        .dest_qp = plan->receiver_qp,
        .qkey = QKEY,
    };

    must(srd_post_send(end->qp, &wr), "posting a send");
}

static size_t poll_successes(struct end *end, struct srd_completion done[BATCH])
{
    size_t count = srd_cq_poll(end->cq, done, BATCH);

    for (size_t i = 0; i < count; i++) {
        if (done[i].status == SRD_SUCCESS)
            continue;
        must(srd_client_status(end->device), "polling");
        (void)fprintf(stderr, "srd-stream: a WR failed: %s\n", srd_status_text(done[i].status));
        exit(CHECK_FAILED);
    }
    return count;
}

static void send_all(const char *socket, const struct plan *plan)
{
    static struct end end;
    struct srd_completion done[BATCH];
    uint64_t posted = 0;
    uint32_t ah;

    open_end(&end, socket);
    must(srd_ah_create(end.pd, &plan->receiver, &ah), "creating an AH");
    for (; posted < SEND_DEPTH && posted < plan->count; posted++)
        post_message(&end, plan, ah, posted, posted);
    for (uint64_t completed = 0; completed < plan->count;) {
        size_t count = poll_successes(&end, done);

        for (size_t i = 0; i < count && posted < plan->count; i++)
            post_message(&end, plan, ah, done[i].id, posted++);
        completed += count;
    }
    srd_client_detach(end.device);
}

static void post_buffer(struct end *end, uint64_t buffer)
{
    struct srd_sge sge = {(uintptr_t)end->buffers[buffer], SRD_MAX_SEND, end->key};

    must(srd_post_recv(end->qp, buffer, &sge, 1), "posting a receive");
}

struct tally {
    bool *has_come; /* by sequence number */
    uint64_t bytes;
    uint64_t highest;
    uint64_t overtaken;
};

static void take_message(const struct plan *plan, struct tally *tally, const uint8_t *message,
                         uint32_t size)
{
    uint8_t expected[SRD_MAX_SEND];
    uint64_t number;

    memcpy(&number, message, sizeof number);
    check(number < plan->count, number, "was never sent");
    check(!tally->has_come[number], number, "came twice");
    check(size == compose(plan, number, expected), number, "has another size");
    check(memcmp(message, expected, size) == 0, number, "was changed");
    tally->has_come[number] = true;
    tally->bytes += size;
    if (number < tally->highest)
        tally->overtaken++;
    else
        tally->highest = number;
}

/* Until the CQ is empty. */
static void take_messages(struct end *end, const struct plan *plan, struct tally *tally)
{
    struct srd_completion done[BATCH];

    for (size_t count; (count = poll_successes(end, done)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            take_message(plan, tally, end->buffers[done[i].id], done[i].length);
            post_buffer(end, done[i].id);
        }
    }
}

/* Gives the exit status. It goes on for as long as the sender, so as to see a late duplicate. */
static int receive_all(struct end *end, const struct plan *plan, pid_t sender)
{
    static struct tally tally;
    int status = 0;

    tally.has_come = calloc(plan->count, sizeof *tally.has_come);
    if (!tally.has_come)
        return CANNOT_RUN;
    while (waitpid(sender, &status, WNOHANG) == 0)
        take_messages(end, plan, &tally);
    if (status != 0)
        return WIFEXITED(status) ? WEXITSTATUS(status) : CANNOT_RUN;
    /* After a call that waits for the device, all that it has acknowledged is in the CQ. */
    srd_device_counters(end->device);
    take_messages(end, plan, &tally);
    for (uint64_t number = 0; number < plan->count; number++)
        check(tally.has_come[number], number, "was lost");
    printf("%" PRIu64 " messages, %" PRIu64 " bytes, %" PRIu64 " overtaken: all intact, once\n",
           plan->count, tally.bytes, tally.overtaken);
    return 0;
}

int main(int argc, char **argv)
{
    static struct end end;
    char *rest = NULL;
    long long count = argc == 4 ? strtoll(argv[3], &rest, 10) : 0;

    if (count <= 0 || *rest) {
        (void)fputs("Usage: srd-stream SENDING-SOCKET RECEIVING-SOCKET MESSAGES\n", stderr);
        return CANNOT_RUN;
    }
    open_end(&end, argv[2]);
    for (uint64_t buffer = 0; buffer < RECV_DEPTH; buffer++)
        post_buffer(&end, buffer);
    const struct srd_config *config = srd_client_config(end.device);
    struct plan plan = {config->address, srd_qp_number(end.qp), (uint64_t)count,
                        config->mtu - HEADERS};

    if (plan.largest > SRD_MAX_SEND)
        plan.largest = SRD_MAX_SEND;
    pid_t sender = fork();

    if (sender == 0) {
        send_all(argv[1], &plan);
        return 0;
    }
    int status = sender > 0 ? receive_all(&end, &plan, sender) : CANNOT_RUN;

    srd_client_detach(end.device);
    return status;
}
