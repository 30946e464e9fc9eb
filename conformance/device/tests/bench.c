#include "bench.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Opened as the first user, who can reach it. */
static int program(void)
{
    static int file = -1;

    if (file < 0)
        file = open(DEVICE_PROGRAM, O_RDONLY | O_CLOEXEC);
    return file;
}

void become_nobody(void)
{
    MUST(program() >= 0);
    MUST(geteuid() != 0 || (setgid(NOBODY) == 0 && setuid(NOBODY) == 0));
    prctl(PR_SET_DUMPABLE, 1);
}

struct srd_address card_address(unsigned index)
{
    static unsigned pid;

    if (pid == 0)
        pid = (unsigned)getpid();
    return (struct srd_address){{[10] = 0xFF, 0xFF, 127, (uint8_t)(pid >> 8), (uint8_t)pid,
                                 (uint8_t)(200 + index)},
                                SRD_DEFAULT_PORT};
}

static bool answers(const struct card *card)
{
    struct srd_device *device = NULL;
    int error = srd_client_attach(card->path, &device);

    srd_client_detach(device);
    return !error;
}

struct card card_start(unsigned index)
{
    struct card card = {.address = card_address(index)};
    const uint8_t *ip = card.address.ip + 12;
    char address[16];

    (void)snprintf(address, sizeof address, "%u.%u.%u.%u", ip[0], ip[1], ip[2], ip[3]);
    (void)snprintf(card.path, sizeof card.path, "@srd-test-%s", address);
    char *words[] = {"srd-device", "--address",      address,       "--socket", card.path,
                     "--deadline=30s", "--idle=60s", "--rto-min=1s", "--rto-max=1s", NULL};

    card.pid = fork();
    if (card.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        fexecve(program(), words, environ);
        abort();
    }
    AWAIT(answers(&card))
    return card;
}

void card_stop(const struct card *card)
{
    int status;

    kill(card->pid, SIGTERM);
    MUST(waitpid(card->pid, &status, 0) == card->pid && status == 0);
}

int card_holdings(const struct card *card)
{
    char text[512];
    int count = 0;

    (void)snprintf(text, sizeof text, "/proc/%d/fd", (int)card->pid);
    DIR *descriptors = opendir(text);

    (void)snprintf(text, sizeof text, "/proc/%d/maps", (int)card->pid);
    FILE *maps = fopen(text, "r");

    MUST(descriptors && maps);
    while (readdir(descriptors))
        count++;
    while (fgets(text, sizeof text, maps))
        count += strstr(text, "memfd:") != NULL;
    closedir(descriptors);
    (void)fclose(maps);
    return count;
}

void application_open(struct application *self, const struct card *card)
{
    *self = (struct application){0};
    MUST(srd_client_attach(card->path, &self->device) == 0);
    MUST(srd_pd_create(self->device, NULL, &self->pd) == 0);
    MUST(srd_cq_create(self->device, DEPTH, &self->cq) == 0);
    struct srd_qp_config config = {self->cq, self->cq, DEPTH, .recv_depth = 4 * DEPTH};

    MUST(srd_qp_create(self->pd, &config, &self->qp) == 0 && srd_qp_start(self->qp) == 0);
    MUST(srd_region_register(self->pd, (uintptr_t)self->memory, sizeof self->memory,
                             SRD_LOCAL_WRITE | SRD_REMOTE_WRITE | SRD_REMOTE_READ,
                             &self->key) == 0);
}

struct name application_name(const struct application *self)
{
    return (struct name){srd_client_config(self->device)->address, srd_qp_number(self->qp),
                         (uintptr_t)self->memory, self->key};
}

int application_post(struct application *self, enum srd_opcode opcode, const struct name *peer)
{
    struct srd_sge sge = {(uintptr_t)self->memory, 8, self->key};
    struct srd_send_wr wr = {.opcode = opcode,
                             .sges = &sge,
                             .sge_count = 1,
                             .dest_qp = peer->qp,
                             .remote_address = peer->memory,
                             .rkey = peer->key};
    int error = srd_ah_create(self->pd, &peer->address, &wr.ah);

    return error ? error : srd_post_send(self->qp, &wr);
}

void application_receive(struct application *self, uint64_t id)
{
    struct srd_sge sge = {(uintptr_t)self->memory + sizeof self->memory - 8, 8, self->key};

    MUST(srd_post_recv(self->qp, id, &sge, 1) == 0);
}

struct srd_completion application_await(struct application *self)
{
    struct srd_completion completion;

    AWAIT(srd_cq_poll(self->cq, &completion, 1) == 1)
    return completion;
}

void application_greet(struct application *from, struct application *to)
{
    static int greetings;
    struct name name = application_name(to);

    (void)snprintf(from->memory, 8, "hi %d", ++greetings);
    application_receive(to, 5);
    MUST(application_post(from, SRD_OP_SEND, &name) == 0);
    MUST(application_await(from).status == SRD_SUCCESS);
    struct srd_completion received = application_await(to);

    MUST(received.status == SRD_SUCCESS && received.id == 5 && received.length == 8);
    MUST(memcmp(to->memory + sizeof to->memory - 8, from->memory, 8) == 0);
}

pid_t child_until_stopped(void (*body)(const struct card *card), const struct card *card)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        body(card);
        abort();
    }
    MUST(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    return child;
}

bool child_finds(bool (*body)(const struct card *card), const struct card *card)
{
    pid_t child = fork();
    int status;

    if (child == 0)
        _exit(!body(card));
    return waitpid(child, &status, 0) == child && status == 0;
}
