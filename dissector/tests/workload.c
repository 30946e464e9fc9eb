// SPDX-License-Identifier: GPL-2.0-or-later
// Under 'srdlab exec': device 0 does each of libfabric's operations to device 1, at a size for each
// protocol. It prints `target ADDRESS KEY`, and then each `OPERATION SIZE DELIVERY-COMPLETE`.
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

enum {
    SMALL = 100,
    MEDIUM = 20000,
    LARGE = 100000,
    ATOMIC_COUNT = 3,
    TAG = 0x7a6,
    UNUSED_TAG = 1,
    CQ_DATA = 0xda7a,
};

typedef struct {
    struct fid_ep *ep;
    struct fid_av *av;
    struct fid_cq *cq;
    struct fid_mr *mr;
    void *desc;
    fi_addr_t peer;
    uint64_t memory[LARGE / sizeof(uint64_t)];
} end_t;

static end_t local;
static end_t remote;

#define MUST(call) must(call, #call)

static void must(ssize_t result, const char *call)
{
    if (result < 0) {
        (void)fprintf(stderr, "%s: %s\n", call, fi_strerror((int)-result));
        exit(EXIT_FAILURE);
    }
}

static void open_end(end_t *end, const char *name)
{
    struct fi_info *hints = fi_allocinfo();
    struct fi_info *info = NULL;
    struct fid_fabric *fabric = NULL;
    struct fid_domain *domain = NULL;
    hints->caps = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    hints->domain_attr->name = strdup(name);
    hints->fabric_attr->prov_name = strdup("efa");
    MUST(fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info));
    MUST(fi_fabric(info->fabric_attr, &fabric, NULL));
    MUST(fi_domain(fabric, info, &domain, NULL));
    MUST(fi_av_open(domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &end->av, NULL));
    MUST(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_TAGGED}, &end->cq, NULL));
    MUST(fi_endpoint(domain, info, &end->ep, NULL));
    MUST(fi_ep_bind(end->ep, &end->av->fid, 0));
    MUST(fi_ep_bind(end->ep, &end->cq->fid, FI_TRANSMIT | FI_RECV));
    MUST(fi_enable(end->ep));
    MUST(fi_mr_reg(domain, end->memory, sizeof end->memory,
                   FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE, 0, 0,
                   0, &end->mr, NULL));
    end->desc = fi_mr_desc(end->mr);
    fi_freeinfo(hints);
}

static void introduce(const end_t *end, end_t *to)
{
    char name[FI_NAME_MAX];
    size_t size = sizeof name;
    MUST(fi_getname(&end->ep->fid, name, &size));
    MUST(fi_av_insert(to->av, name, 1, &to->peer, 0, NULL));
}

// The number of completions.
static int progress(const end_t *end)
{
    struct fi_cq_tagged_entry entry;
    ssize_t count = fi_cq_read(end->cq, &entry, 1);
    if (count == -FI_EAGAIN) {
        return 0;
    }
    MUST(count);
    return (int)count;
}

// A message that nothing matches keeps an id of its receiver's. With different numbers of them, the
// two ends give an operation different ids.
static void use_up_ids(const end_t *end, const end_t *sender, int count)
{
    for (int completed = 0, posted = 0; completed < count;) {
        if (posted < count) {
            ssize_t result = fi_tsend(sender->ep, sender->memory, SMALL, sender->desc, sender->peer,
                                      UNUSED_TAG, NULL);
            MUST(result == -FI_EAGAIN ? 0 : result);
            posted += result == 0;
        }
        completed += progress(sender) + progress(end);
    }
}

static ssize_t post_atomic(const char *operation, uint64_t flags)
{
    struct fi_ioc operand = {local.memory, ATOMIC_COUNT};
    struct fi_ioc result = {local.memory + ATOMIC_COUNT, ATOMIC_COUNT};
    struct fi_rma_ioc target = {(uintptr_t)remote.memory, ATOMIC_COUNT, fi_mr_key(remote.mr)};
    struct fi_msg_atomic message = {&operand, &local.desc, 1,      local.peer, &target,
                                    1,        FI_UINT64,   FI_SUM, NULL,       0};
    if (strcmp(operation, "atomic") == 0) {
        return fi_atomicmsg(local.ep, &message, flags);
    }
    if (strcmp(operation, "fetch") == 0) {
        return fi_fetch_atomicmsg(local.ep, &message, &result, &local.desc, 1, flags);
    }
    message.op = FI_CSWAP;
    return fi_compare_atomicmsg(local.ep, &message, &operand, &local.desc, 1, &result, &local.desc,
                                1, flags);
}

static ssize_t post(const char *operation, size_t size, uint64_t flags)
{
    struct iovec iov = {local.memory, size};
    struct fi_rma_iov target = {(uintptr_t)remote.memory, size, fi_mr_key(remote.mr)};
    struct fi_msg_rma rma = {&iov, &local.desc, 1, local.peer, &target, 1, NULL, 0};
    if (strcmp(operation, "send") == 0) {
        struct fi_msg message = {&iov, &local.desc, 1, local.peer, NULL, 0};
        return fi_sendmsg(local.ep, &message, flags);
    }
    if (strcmp(operation, "tagged") == 0) {
        struct fi_msg_tagged message = {&iov, &local.desc, 1, local.peer, TAG, 0, NULL, CQ_DATA};
        return fi_tsendmsg(local.ep, &message, flags | FI_REMOTE_CQ_DATA);
    }
    if (strcmp(operation, "write") == 0) {
        return fi_writemsg(local.ep, &rma, flags);
    }
    if (strcmp(operation, "read") == 0) {
        return fi_readmsg(local.ep, &rma, flags);
    }
    return post_atomic(operation, flags);
}

static void run(const char *operation, size_t size, bool is_dc)
{
    int awaited = 1;
    if (strcmp(operation, "send") == 0) {
        MUST(fi_recv(remote.ep, remote.memory, size, remote.desc, FI_ADDR_UNSPEC, NULL));
        awaited++;
    } else if (strcmp(operation, "tagged") == 0) {
        MUST(fi_trecv(remote.ep, remote.memory, size, remote.desc, FI_ADDR_UNSPEC, TAG, 0, NULL));
        awaited++;
    }
    uint64_t flags = FI_COMPLETION | (is_dc ? FI_DELIVERY_COMPLETE : 0);
    ssize_t posted = -FI_EAGAIN;
    while (awaited > 0) {
        if (posted == -FI_EAGAIN) {
            posted = post(operation, size, flags);
        }
        MUST(posted == -FI_EAGAIN ? 0 : posted);
        awaited -= progress(&local) + progress(&remote);
    }
    printf("%s %zu %d\n", operation, size, is_dc);
}

int main(void)
{
    static const size_t sizes[] = {SMALL, MEDIUM, LARGE};
    const size_t atomic_size = ATOMIC_COUNT * sizeof(uint64_t);
    open_end(&local, "efa_0-rdm");
    open_end(&remote, "efa_1-rdm");
    introduce(&local, &remote);
    introduce(&remote, &local);
    use_up_ids(&local, &remote, 10);
    use_up_ids(&remote, &local, 20);
    printf("target %" PRIuPTR " %" PRIu64 "\n", (uintptr_t)remote.memory, fi_mr_key(remote.mr));
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        for (int is_dc = 0; is_dc <= 1; is_dc++) {
            run("send", sizes[i], is_dc);
            run("tagged", sizes[i], is_dc);
            run("write", sizes[i], is_dc);
        }
        run("read", sizes[i], false);
    }
    run("atomic", atomic_size, false);
    run("atomic", atomic_size, true);
    run("fetch", atomic_size, false);
    run("compare", atomic_size, false);
    // An endpoint that is left open leaves a file in /dev/shm.
    MUST(fi_close(&local.ep->fid));
    MUST(fi_close(&remote.ep->fid));
    return EXIT_SUCCESS;
}
