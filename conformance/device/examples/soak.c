/* srd-soak: two processes, each on a device of its own, poll their way through numbered messages.
 * The receiver checks that each comes once and unchanged. */
#include <srd/client.h>

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SENDS = 512,
    RECEIVES = 2048,
    MAX_WORDS = 128,
    QKEY = 0x50AC,
};

struct application {
    struct srd_device *device;
    struct srd_pd *pd;
    struct srd_cq *cq;
    struct srd_qp *qp;
    uint32_t key;
    uint64_t buffers[RECEIVES][MAX_WORDS];
};

struct name {
    struct srd_address address;
    uint16_t qp;
};

static void insist(int error, const char *what)
{
    if (error) {
        (void)fprintf(stderr, "srd-soak: %s: %s\n", what, srd_client_error_text(error));
        exit(2);
    }
}

static void attach(struct application *self, const char *path)
{
    insist(srd_client_attach(path, &self->device), path);
    insist(srd_pd_create(self->device, NULL, &self->pd), "creating a PD");
    insist(srd_cq_create(self->device, RECEIVES, &self->cq), "creating a CQ");
    struct srd_qp_config config = {self->cq, self->cq, SENDS, RECEIVES, .qkey = QKEY};

    insist(srd_qp_create(self->pd, &config, &self->qp), "creating a QP");
    insist(srd_qp_start(self->qp), "starting the QP");
    insist(srd_region_register(self->pd, (uintptr_t)self->buffers, sizeof self->buffers,
                               SRD_LOCAL_WRITE, &self->key),
           "registering memory");
}

/* The first word is its number, from which the rest follows. Gives its size. */
static uint32_t compose(uint64_t number, uint64_t *words)
{
    size_t count = 1 + number * 7919 % MAX_WORDS;

    words[0] = number;
    for (size_t i = 1; i < count; i++)
        words[i] = words[i - 1] * UINT64_C(6364136223846793005) + i;
    return (uint32_t)(count * sizeof *words);
}

static void post_send(struct application *self, struct srd_send_wr wr, uint64_t number)
{
    struct srd_sge sge = {(uintptr_t)self->buffers[wr.id], compose(number, self->buffers[wr.id]),
                          self->key};

    wr.sges = &sge;
    wr.sge_count = 1;
    insist(srd_post_send(self->qp, &wr), "posting a send");
}

static int send_all(struct application *self, const struct name *peer, uint64_t count)
{
    struct srd_send_wr wr = {.opcode = SRD_OP_SEND, .dest_qp = peer->qp, .qkey = QKEY};
    struct srd_completion done;
    uint64_t posted = 0;

    insist(srd_ah_create(self->pd, &peer->address, &wr.ah), "creating an AH");
    for (; posted < count && posted < SENDS; wr.id++)
        post_send(self, wr, posted++);
    for (uint64_t completed = 0; completed < count; completed++) {
        while (srd_cq_poll(self->cq, &done, 1) == 0)
            continue;
        if (done.status != SRD_SUCCESS) {
            (void)fprintf(stderr, "srd-soak: a send failed: %s\n", srd_status_text(done.status));
            return 1;
        }
        wr.id = done.id;
        if (posted < count)
            post_send(self, wr, posted++);
    }
    return 0;
}

static void post_receive(struct application *self, uint64_t slot)
{
    struct srd_sge sge = {(uintptr_t)self->buffers[slot], sizeof self->buffers[slot], self->key};

    memset(self->buffers[slot], 0xFF, sizeof self->buffers[slot]);
    insist(srd_post_recv(self->qp, slot, &sge, 1), "posting a receive");
}

/* Until the sender has ended and nothing is left, so that a late duplicate counts too. */
static int receive_all(struct application *self, pid_t sender, uint64_t count)
{
    bool *has_come = calloc(count, sizeof *has_come);
    uint64_t intact = 0;
    uint64_t duplicated = 0;
    uint64_t changed = 0;
    int status = -1;

    insist(has_come ? 0 : ENOMEM, "counting");
    for (bool has_ended = false;;) {
        struct srd_completion done;
        uint64_t wanted[MAX_WORDS];

        if (srd_cq_poll(self->cq, &done, 1) == 0) {
            if (has_ended)
                break;
            /* The call returns once the device has handed over all that it has accepted. */
            has_ended = waitpid(sender, &status, WNOHANG) != 0 && srd_device_counters(self->device);
            continue;
        }
        const uint64_t *words = self->buffers[done.id];
        bool is_intact = done.status == SRD_SUCCESS && words[0] < count &&
                         done.length == compose(words[0], wanted) &&
                         memcmp(words, wanted, done.length) == 0;

        changed += !is_intact;
        if (is_intact) {
            ++*(has_come[words[0]] ? &duplicated : &intact);
            has_come[words[0]] = true;
        }
        post_receive(self, done.id);
    }
    free(has_come);
    printf("%" PRIu64 " intact, %" PRIu64 " lost, %" PRIu64 " duplicated, %" PRIu64 " changed\n",
           intact, count - intact, duplicated, changed);
    return status != 0 || intact < count || duplicated > 0 || changed > 0;
}

int main(int argc, char **argv)
{
    static struct application receiver;
    static struct application sender;
    char *end = NULL;
    uint64_t count = argc == 4 ? strtoull(argv[3], &end, 10) : 0;

    if (count == 0 || *end) {
        (void)fputs("Usage: srd-soak SENDER'S_DEVICE RECEIVER'S_DEVICE COUNT\n", stderr);
        return 2;
    }
    attach(&receiver, argv[2]);
    for (uint64_t slot = 0; slot < RECEIVES; slot++)
        post_receive(&receiver, slot);
    struct name name = {srd_client_config(receiver.device)->address, srd_qp_number(receiver.qp)};
    pid_t child = fork();

    insist(child < 0 ? errno : 0, "starting the sender");
    if (child > 0)
        return receive_all(&receiver, child, count);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    attach(&sender, argv[1]);
    return send_all(&sender, &name, count);
}
