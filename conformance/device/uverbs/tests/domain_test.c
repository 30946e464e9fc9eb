/* Protection domains, regions and address handles. */
#include "fixture.h"

#include <infiniband/efadv.h>
#include <sys/mman.h>
#include <unistd.h>

/* Gives errno. */
static int try_region(void *address, size_t length, unsigned access)
{
    struct ibv_mr *mr = ibv_reg_mr_iova2(here.pd, address, length, (uintptr_t)address, access);

    return mr ? ibv_dereg_mr(mr) : errno;
}

static struct ibv_ah *create_ah_number(struct ibv_pd *pd, uint32_t number)
{
    struct ibv_ah_attr attr = {.grh.dgid = {{[10] = 0xFF, 0xFF}}, .is_global = 1, .port_num = 1};

    memcpy(attr.grh.dgid.raw + 12, &number, sizeof number);
    return ibv_create_ah(pd, &attr);
}

static uint16_t number_of(struct ibv_ah *ah)
{
    struct efadv_ah_attr attr;

    OK(efadv_query_ah(ah, &attr, sizeof attr));
    return attr.ahn;
}

/* The object has to exist. It stays in reach, so that it is no leak. */
static void *keep(void *object)
{
    static void *volatile kept[4096];
    static size_t count;

    HOLDS(object);
    return kept[count++] = object;
}

/* They are made in two contexts, since the limits are the card's. Closing those frees them. */
Test(domain, as_many_as_advertised_can_be_made_and_no_more)
{
    for (int round = 0; round < 2; round++) {
        struct ibv_context *contexts[] = {device_open(FULL_DEVICE), device_open(FULL_DEVICE)};
        struct ibv_pd *pds[2];
        struct ibv_device_attr attr;

        OK(ibv_query_device(contexts[0], &attr));
        EQUAL(attr.max_pd, 256);
        EQUAL(attr.max_ah, 1024);
        for (int i = 0; i < attr.max_pd; i++)
            pds[i % 2] = keep(ibv_alloc_pd(contexts[i % 2]));
        REFUSED(ibv_alloc_pd(contexts[0]), ENOMEM);
        for (int i = 0; i < attr.max_ah; i++)
            keep(create_ah_number(pds[i % 2], (uint32_t)i));
        REFUSED(create_ah_number(pds[0], UINT32_MAX), ENOMEM);
        keep(create_ah_number(pds[0], 0));
        OK(ibv_close_device(contexts[0]));
        OK(ibv_close_device(contexts[1]));
    }
}

Test(domain, an_ah_keeps_its_number_to_itself_while_others_come_and_go)
{
    pair_open(IBV_QPT_DRIVER);
    for (uint32_t i = 0; i < 3000; i++) {
        struct ibv_ah *passing = create_ah_number(here.pd, i);

        HOLDS(passing && number_of(passing) != number_of(here.ah) && number_of(passing) != NO_AH);
        OK(ibv_destroy_ah(passing));
    }
    exchange(&here);
    pair_close();
}

Test(domain, what_is_in_use_cannot_be_destroyed)
{
    pair_open(IBV_QPT_DRIVER);
    EQUAL(ibv_dealloc_pd(here.pd), EBUSY);
    EQUAL(ibv_destroy_comp_channel(here.channel), EBUSY);
    exchange(&here);
    /* Last, because an old libefa unmaps the CQ before it asks. */
    EQUAL(ibv_destroy_cq(here.cq), EBUSY);
}

Test(domain, a_region_needs_a_sound_range_and_known_access)
{
    end_open(&here, 0, IBV_QPT_DRIVER);
    HOLDS(here.mr->addr == here.buffer && here.mr->pd == here.pd);
    EQUAL(here.mr->length, BUFFER_SIZE);
    OK(try_region(here.buffer + 1, 1, 0));
    OK(try_region(here.buffer, 1, ALL_ACCESS | IBV_ACCESS_RELAXED_ORDERING));
    EQUAL(try_region(here.buffer, 0, 0), EINVAL);
    EQUAL(try_region(here.buffer, SIZE_MAX, 0), EINVAL);
    EQUAL(try_region(here.buffer, 1, IBV_ACCESS_REMOTE_WRITE), EINVAL);
    EQUAL(try_region(here.buffer, 1, ALL_ACCESS | IBV_ACCESS_REMOTE_ATOMIC), EOPNOTSUPP);
    EQUAL(try_region(here.buffer, 1, IBV_ACCESS_MW_BIND), EOPNOTSUPP);
    REFUSED(ibv_reg_mr_iova(here.pd, here.buffer, 1, (uintptr_t)here.buffer + 1, 0), EINVAL);
    end_close(&here);
}

Test(domain, every_page_of_a_region_has_to_allow_its_access)
{
    const size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    end_open(&here, 0, IBV_QPT_DRIVER);
    EQUAL(try_region(NULL, 1, 0), EFAULT);
    OK(try_region(pages, 3 * page, ALL_ACCESS));
    OK(mprotect(pages + page, page, PROT_READ));
    OK(try_region(pages, 3 * page, IBV_ACCESS_REMOTE_READ));
    EQUAL(try_region(pages, 3 * page, IBV_ACCESS_LOCAL_WRITE), EFAULT);
    EQUAL(try_region(pages + 1, page, ALL_ACCESS), EFAULT);
    OK(try_region(pages, page, ALL_ACCESS));
    OK(try_region(pages + 2 * page, page, ALL_ACCESS));
    OK(mprotect(pages + page, page, PROT_NONE));
    EQUAL(try_region(pages, 3 * page, 0), EFAULT);
    OK(munmap(pages + page, page));
    EQUAL(try_region(pages, 3 * page, 0), EFAULT);
    end_close(&here);
}

Test(domain, an_address_has_one_ah_number_while_any_handle_lasts)
{
    struct efadv_ah_attr first;
    struct efadv_ah_attr second;

    pair_open(IBV_QPT_DRIVER);
    struct ibv_ah *older = here.ah;

    end_meet(&here, &there);
    OK(efadv_query_ah(older, &first, sizeof first));
    OK(efadv_query_ah(here.ah, &second, sizeof second));
    EQUAL(first.ahn, second.ahn);
    OK(ibv_destroy_ah(older));
    exchange(&here);

    const struct ibv_ah_attr good = {.grh.dgid = end_gid(&there), .is_global = 1, .port_num = 1};
    struct ibv_ah_attr bad[] = {good, good, good, good};

    bad[0].port_num = 2;
    bad[1].is_global = 0;
    bad[2].grh.sgid_index = 1;
    bad[3].grh.dgid = (union ibv_gid){0};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        REFUSED(ibv_create_ah(here.pd, &bad[i]), EINVAL);
    pair_close();
}
