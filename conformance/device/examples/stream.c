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

/* The objects that each process has on its device. A WR's id is the index of its buffer. */
struct endpoint {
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

/* One step of Knuth's linear congruential generator, whose upper bits are the most random. */
static uint32_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*state >> 32);
}

/* Writes the message with that number, and returns its size. Each power of two is about as likely a
 * size as the next. */
static uint32_t compose(const struct plan *plan, uint64_t number, uint8_t *message)
{
    uint64_t state = number;
    uint32_t body = next_random(&state) % (plan->largest - (uint32_t)sizeof number + 1);

    body >>= next_random(&state) % 8;
    memcpy(message, &number, sizeof number);
    for (uint32_t i = 0; i < body; i++)
        message[sizeof number + i] = (uint8_t)next_random(&state);
    return (uint32_t)sizeof number + body;
}

static void open_endpoint(struct endpoint *endpoint, const char *socket)
{
    must(srd_client_attach(socket, &endpoint->device), socket);
    must(srd_pd_create(endpoint->device, NULL, &endpoint->pd), "creating a PD");
    must(srd_region_register(endpoint->pd, (uintptr_t)endpoint->buffers, sizeof endpoint->buffers,
                             SRD_LOCAL_WRITE, &endpoint->key),
         "registering memory");
    must(srd_cq_create(endpoint->device, RECV_DEPTH, &endpoint->cq), "creating a CQ");
    struct srd_qp_config config = {endpoint->cq, endpoint->cq, SEND_DEPTH, RECV_DEPTH,
                                   .qkey = QKEY};

    must(srd_qp_create(endpoint->pd, &config, &endpoint->qp), "creating a QP");
    must(srd_qp_start(endpoint->qp), "starting the QP");
}

static void post_message(struct endpoint *endpoint, const struct plan *plan, uint32_t ah,
                         uint64_t buffer, uint64_t number)
{
    uint8_t *message = endpoint->buffers[buffer];
    struct srd_sge sge = {(uintptr_t)message, compose(plan, number, message), endpoint->key};
    struct srd_send_wr wr = {
        .id = buffer,
        .opcode = SRD_OP_SEND,
        .sges = &sge,
        .sge_count = 1,
        .ah = ah,
        .dest_qp = plan->receiver_qp,
        .qkey = QKEY,
    };

    must(srd_post_send(endpoint->qp, &wr), "posting a send");
}

static size_t poll_successes(struct endpoint *endpoint, struct srd_completion done[BATCH])
{
    size_t count = srd_cq_poll(endpoint->cq, done, BATCH);

    for (size_t i = 0; i < count; i++) {
        if (done[i].status == SRD_SUCCESS)
            continue;
        must(srd_client_status(endpoint->device), "polling");
        (void)fprintf(stderr, "srd-stream: a WR failed: %s\n", srd_status_text(done[i].status));
        exit(CHECK_FAILED);
    }
    return count;
}

static void send_all(const char *socket, const struct plan *plan)
{
    static struct endpoint endpoint;
    struct srd_completion done[BATCH];
    uint64_t posted = 0;
    uint32_t ah;

    open_endpoint(&endpoint, socket);
    must(srd_ah_create(endpoint.pd, &plan->receiver, &ah), "creating an AH");
    for (; posted < SEND_DEPTH && posted < plan->count; posted++)
        post_message(&endpoint, plan, ah, posted, posted);
    for (uint64_t completed = 0; completed < plan->count;) {
        size_t count = poll_successes(&endpoint, done);

        for (size_t i = 0; i < count && posted < plan->count; i++)
            post_message(&endpoint, plan, ah, done[i].id, posted++);
        completed += count;
    }
    srd_client_detach(endpoint.device);
}

static void post_buffer(struct endpoint *endpoint, uint64_t buffer)
{
    struct srd_sge sge = {(uintptr_t)endpoint->buffers[buffer], SRD_MAX_SEND, endpoint->key};

    must(srd_post_recv(endpoint->qp, buffer, &sge, 1), "posting a receive");
}

struct progress {
    bool *has_arrived; /* by sequence number */
    uint64_t bytes;
    uint64_t highest;
    uint64_t reordered;
};

static void take_message(const struct plan *plan, struct progress *progress, const uint8_t *message,
                         uint32_t size)
{
    uint8_t expected[SRD_MAX_SEND];
    uint64_t number;

    memcpy(&number, message, sizeof number);
    check(number < plan->count, number, "was never sent");
    check(!progress->has_arrived[number], number, "came twice");
    check(size == compose(plan, number, expected), number, "has another size");
    check(memcmp(message, expected, size) == 0, number, "was changed");
    progress->has_arrived[number] = true;
    progress->bytes += size;
    if (number < progress->highest)
        progress->reordered++;
    else
        progress->highest = number;
}

/* Checks messages until the CQ is empty. */
static void take_messages(struct endpoint *endpoint, const struct plan *plan,
                          struct progress *progress)
{
    struct srd_completion done[BATCH];

    for (size_t count; (count = poll_successes(endpoint, done)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            take_message(plan, progress, endpoint->buffers[done[i].id], done[i].length);
            post_buffer(endpoint, done[i].id);
        }
    }
}

/* Returns the exit status. It polls until the sender exits, so as to see a late duplicate. */
static int receive_all(struct endpoint *endpoint, const struct plan *plan, pid_t sender)
{
    static struct progress progress;
    int status = 0;

    progress.has_arrived = calloc(plan->count, sizeof *progress.has_arrived);
    if (!progress.has_arrived)
        return CANNOT_RUN;
    while (waitpid(sender, &status, WNOHANG) == 0)
        take_messages(endpoint, plan, &progress);
    if (status != 0)
        return WIFEXITED(status) ? WEXITSTATUS(status) : CANNOT_RUN;
    /* After a call that waits for the device, all that it has acknowledged is in the CQ. */
    srd_device_counters(endpoint->device);
    take_messages(endpoint, plan, &progress);
    for (uint64_t number = 0; number < plan->count; number++)
        check(progress.has_arrived[number], number, "was lost");
    printf("%" PRIu64 " messages, %" PRIu64 " bytes, %" PRIu64 " overtaken: all intact, once\n",
           plan->count, progress.bytes, progress.reordered);
    return 0;
}

int main(int argc, char **argv)
{
    static struct endpoint endpoint;
    char *rest = NULL;
    long long count = argc == 4 ? strtoll(argv[3], &rest, 10) : 0;

    if (count <= 0 || *rest) {
        (void)fputs("Usage: srd-stream SENDING-SOCKET RECEIVING-SOCKET MESSAGES\n", stderr);
        return CANNOT_RUN;
    }
    open_endpoint(&endpoint, argv[2]);
    for (uint64_t buffer = 0; buffer < RECV_DEPTH; buffer++)
        post_buffer(&endpoint, buffer);
    const struct srd_config *config = srd_client_config(endpoint.device);
    struct plan plan = {config->address, srd_qp_number(endpoint.qp), (uint64_t)count,
                        config->mtu - HEADERS};

    if (plan.largest > SRD_MAX_SEND)
        plan.largest = SRD_MAX_SEND;
    pid_t sender = fork();

    if (sender == 0) {
        send_all(argv[1], &plan);
        return 0;
    }
    int status = sender > 0 ? receive_all(&endpoint, &plan, sender) : CANNOT_RUN;

    srd_client_detach(endpoint.device);
    return status;
}
