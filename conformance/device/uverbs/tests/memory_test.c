/* Regions whose memory changes under them, and regions with an address of their own. */
#include "fixture.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SIZE = 1 << 20,
    LENGTH = 100,
};

static void *map(void *address, size_t size)
{
    return mmap(address, size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
}

static int open_userfaultfd(void)
{
    int userfaultfd = (int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);

    if (userfaultfd < 0)
        cr_skip_test("NOT TESTED: this machine allows no userfaultfd");
    return userfaultfd;
}

static void send_from(const struct ibv_mr *mr, uint64_t address)
{
    struct ibv_sge sge = {address, LENGTH, mr->lkey};

    OK(post(&here, send_wr(&here, 1, &sge, 1)));
}

static void arrives_from(const struct ibv_mr *mr, uint8_t *bytes)
{
    static uint8_t filling;

    memset(bytes, ++filling, LENGTH);
    OK(post_receive(&there, 1, LENGTH));
    send_from(mr, (uintptr_t)bytes);
    SUCCEEDS(&here);
    SUCCEEDS(&there);
    OK(memcmp(there.buffer, bytes, LENGTH));
}

static void unmap_and_map(uint8_t *bytes, size_t size)
{
    OK(munmap(bytes, size));
    map(bytes, size);
}

static void map_over(uint8_t *bytes, size_t size)
{
    map(bytes, size);
}

static void discard(uint8_t *bytes, size_t size)
{
    OK(madvise(bytes, size, MADV_DONTNEED));
}

/* As the C library's own calls do, which no preloaded library sees. */
static void unmap_by_system_call(uint8_t *bytes, size_t size)
{
    OK(syscall(SYS_munmap, bytes, size));
    map(bytes, size);
}

Test(memory, new_pages_under_an_old_region_fail_its_wrs_and_no_others)
{
    void (*const ways[])(uint8_t *, size_t) = {unmap_and_map, map_over, discard,
                                               unmap_by_system_call};

    close(open_userfaultfd());
    pair_open(IBV_QPT_DRIVER);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        uint8_t *bytes = map(NULL, SIZE);
        struct ibv_mr *old = ibv_reg_mr(here.pd, bytes, SIZE, ALL_ACCESS);

        arrives_from(old, bytes);
        ways[i](bytes, SIZE / 2);
        struct ibv_mr *fresh = ibv_reg_mr(here.pd, bytes, SIZE, ALL_ACCESS);

        send_from(old, (uintptr_t)bytes + SIZE / 2 - 1);
        COMPLETES(&here, IBV_WC_LOC_QP_OP_ERR, 2);
        arrives_from(old, bytes + SIZE / 2);
        arrives_from(fresh, bytes);
        OK(ibv_dereg_mr(old) || ibv_dereg_mr(fresh) || munmap(bytes, SIZE));
    }
    pair_close();
}

Test(memory, a_program_can_watch_its_regions_with_a_userfaultfd_of_its_own)
{
    int userfaultfd = open_userfaultfd();
    uint8_t *bytes = map(NULL, SIZE);

    pair_open(IBV_QPT_DRIVER);
    struct ibv_mr *mr = ibv_reg_mr(here.pd, bytes, SIZE, ALL_ACCESS);

    OK(ioctl(userfaultfd, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}));
    OK(ioctl(userfaultfd, UFFDIO_REGISTER,
             &(struct uffdio_register){{(uintptr_t)bytes, SIZE}, UFFDIO_REGISTER_MODE_MISSING, 0}));
    arrives_from(mr, bytes);
    OK(ibv_dereg_mr(mr));
    pair_close();
}

Test(memory, a_card_writes_to_its_pages_whatever_their_protection_has_become)
{
    uint8_t *bytes = map(NULL, SIZE);
    struct ibv_recv_wr *bad;

    pair_open(IBV_QPT_DRIVER);
    struct ibv_mr *mr = ibv_reg_mr(there.pd, bytes, SIZE, ALL_ACCESS);
    struct ibv_sge sge = {(uintptr_t)bytes, LENGTH, mr->lkey};

    OK(mprotect(bytes, SIZE, PROT_READ));
    OK(ibv_post_recv(there.qp, &(struct ibv_recv_wr){1, NULL, &sge, 1}, &bad));
    OK(post_send(&here, 1, LENGTH));
    SUCCEEDS(&there);
    OK(memcmp(bytes, here.buffer, LENGTH));
    OK(ibv_dereg_mr(mr));
    pair_close();
}

Test(memory, wrs_name_a_region_by_its_iova)
{
    uint8_t *bytes = map(NULL, SIZE);

    pair_open(IBV_QPT_DRIVER);
    struct ibv_mr *mr = ibv_reg_mr_iova(here.pd, bytes, SIZE, 0, ALL_ACCESS);

    memcpy(bytes + SIZE - LENGTH, here.buffer, LENGTH);
    OK(post_receive(&there, 1, LENGTH));
    send_from(mr, SIZE - LENGTH);
    SUCCEEDS(&there);
    SUCCEEDS(&here);
    OK(memcmp(there.buffer, here.buffer, LENGTH));
    send_from(mr, (uintptr_t)bytes);
    COMPLETES(&here, IBV_WC_LOC_PROT_ERR, 5);
    OK(ibv_dereg_mr(mr));
    pair_close();
}
