/* What a client may do to the device, and the device to a client's memory. */
#include "bench.h"
#include "client/link.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void ring(struct application *self)
{
    atomic_store(&self->device->page->qps[0], UINT64_MAX);
    link_ring_doorbell(self->device);
}

static void overrun_sends(struct application *self)
{
    atomic_store(&self->qp->sends.ring->produced, DEPTH + 1);
}

static void go_backwards(struct application *self)
{
    atomic_store(&self->qp->receives.ring->produced, UINT32_MAX);
}

static void post_rubbish(struct application *self)
{
    memset(abi_next_entry(&self->qp->sends), 0xA7, sizeof(struct abi_send));
    atomic_store(&self->qp->sends.ring->produced, 1);
}

static void post_too_many_entries(struct application *self)
{
    ((struct abi_recv *)abi_next_entry(&self->qp->receives))->sge_count = UINT64_MAX;
    atomic_store(&self->qp->receives.ring->produced, 1);
}

static void take_completions_that_are_not_there(struct application *self)
{
    atomic_store(&self->cq->queue.ring->consumed, 3);
}

static void speak_rubbish(struct application *self)
{
    send(self->device->socket, "hello", 5, 0);
}

static void never_listen(struct application *self)
{
    const struct abi_request request = {.op = ABI_CREATE_CQ, .depth = 1};

    while (abi_send_message(self->device->socket, &request, sizeof request, -1, 0) == 0)
        continue;
}

static void post_and_stop(const struct card *card)
{
    static struct application self;
    struct srd_channel *channel;

    application_open(&self, card);
    MUST(srd_channel_create(self.device, &channel) == 0 && srd_cq_bind(self.cq, channel, 1) == 0);
    application_receive(&self, 1);
    MUST(application_post(&self, SRD_OP_SEND, &(struct name){card_address(9), .qp = 1}) == 0);
    (void)raise(SIGSTOP);
}

Test(trust, a_bad_client_harms_no_other_and_leaves_nothing)
{
    void (*const offences[])(struct application *) = {
        overrun_sends, go_backwards,  post_rubbish, post_too_many_entries,
        speak_rubbish, never_listen, take_completions_that_are_not_there};
    struct card card = card_start(0);
    struct application good[2];

    application_open(&good[0], &card);
    application_open(&good[1], &card);
    application_greet(&good[0], &good[1]);
    int holdings = card_holdings(&card);

    for (size_t i = 0; i < sizeof offences / sizeof *offences; i++) {
        struct application bad;

        application_open(&bad, &card);
        offences[i](&bad);
        ring(&bad);
        AWAIT(srd_client_status(bad.device) != 0)
        cr_expect_eq(srd_client_status(bad.device), ECONNABORTED, "offence %zu", i);
        application_greet(&good[0], &good[1]);
        cr_expect_eq(card_holdings(&card), holdings, "offence %zu", i);
        srd_client_detach(bad.device);
    }
    pid_t child = child_until_stopped(post_and_stop, &card);

    cr_expect_gt(card_holdings(&card), holdings);
    kill(child, SIGKILL);
    AWAIT(card_holdings(&card) == holdings)
    application_greet(&good[0], &good[1]);
    srd_client_detach(good[0].device);
    srd_client_detach(good[1].device);
    card_stop(&card);
}

Test(trust, only_a_clients_own_registered_memory_is_touched)
{
    struct card card = card_start(0);
    struct application a;
    struct application b;

    application_open(&a, &card);
    application_open(&b, &card);
    application_greet(&a, &b);
    application_greet(&b, &a);
    struct name target = application_name(&b);
    uint32_t own_key = a.key;

    a.key = b.key;
    cr_assert_eq(application_post(&a, SRD_OP_SEND, &target), 0);
    cr_expect_eq(application_await(&a).status, SRD_INVALID_LKEY);
    a.key = own_key;
    target.memory += sizeof b.memory - 7;
    cr_assert_eq(application_post(&a, SRD_OP_WRITE, &target), 0);
    cr_expect_eq(application_await(&a).status, SRD_BAD_RKEY);

    void *gone = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    target.memory = (uintptr_t)gone;
    cr_assert_eq(srd_region_register(b.pd, target.memory, 8, SRD_REMOTE_READ, &target.key), 0);
    munmap(gone, 4096);
    cr_assert_eq(application_post(&a, SRD_OP_READ, &target), 0);
    cr_expect_eq(application_await(&a).status, SRD_BAD_RKEY);
    application_greet(&a, &b);
    srd_client_detach(a.device);
    srd_client_detach(b.device);
}

/* Without the client library, which would be the first to refuse. */
static bool a_stranger_is_refused(const struct card *card)
{
    struct sockaddr_un name;
    socklen_t size = abi_socket_name(card->path, &name);
    struct srd_device *device;
    struct abi_reply reply;
    int none;

    become_nobody();
    int connection = socket(AF_UNIX, SOCK_SEQPACKET, 0);

    return connect(connection, (const struct sockaddr *)&name, size) == 0 &&
           abi_receive_message(connection, &reply, sizeof reply, &none, 0) == 0 &&
           reply.error == EACCES && srd_client_attach(card->path, &device) == EACCES;
}

Test(trust, only_its_owner_can_attach)
{
    if (geteuid() != 0) {
        (void)fputs("NOT TESTED: only root can be two users\n", stderr);
        cr_skip_test();
    }
    struct card card = card_start(0);

    cr_expect(child_finds(a_stranger_is_refused, &card));
}

static void forbid_opening_files(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOENT),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
}

static bool memory_is_reached_or_the_cause_named(const struct card *unused)
{
    struct application a;
    struct application b;

    (void)unused;
    become_nobody();
    struct card card = card_start(0);

    application_open(&a, &card);
    forbid_opening_files();
    application_open(&b, &card);
    application_greet(&a, &b);
    application_greet(&b, &a);
    prctl(PR_SET_DUMPABLE, 0);
    return srd_client_attach(card.path, &a.device) == EPERM &&
           strstr(srd_client_error_text(EPERM), "cannot reach this process's memory");
}

Test(trust, without_root_and_without_proc)
{
    cr_expect(child_finds(memory_is_reached_or_the_cause_named, NULL));
}
