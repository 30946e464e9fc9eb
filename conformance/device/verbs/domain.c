/* Protection domains, regions and address handles. */
#include "objects.h"

static struct srd_pd *own_pd(struct ibv_pd *pd)
{
    return ((struct pd *)pd)->own;
}

/* Gives the object, or frees it and gives NULL. */
static void *made_unless(int error, void *object)
{
    if (!error)
        return object;
    free(object);
    return refuse(error);
}

static int freed_unless(int error, void *object)
{
    if (!error)
        free(object);
    return outcome(error);
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    struct pd *pd = is_inherited(context) ? refuse(INHERITED) : calloc(1, sizeof *pd);

    if (!pd)
        return NULL;
    pd->verbs.context = context;
    return made_unless(srd_pd_create(context_of(context)->device, NULL, &pd->own), pd);
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    return freed_unless(is_inherited(pd->context) ? 0 : srd_pd_destroy(own_pd(pd)), pd);
}

static int check_region(struct ibv_pd *pd, void *address, size_t length, unsigned access)
{
    const unsigned known = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                           IBV_ACCESS_REMOTE_READ | IBV_ACCESS_OPTIONAL_RANGE;

    if (is_inherited(pd->context))
        return INHERITED;
    if (length == 0 || length > UINTPTR_MAX - (uintptr_t)address ||
        (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
         !(access & IBV_ACCESS_LOCAL_WRITE)))
        return EINVAL;
    if (access & ~known)
        return EOPNOTSUPP;
    return pages_allow(address, length, access & IBV_ACCESS_LOCAL_WRITE) ? 0 : EFAULT;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned access)
{
    int error = iova == (uintptr_t)addr ? check_region(pd, addr, length, access) : EOPNOTSUPP;
    struct ibv_mr *mr = error ? refuse(error) : malloc(sizeof *mr);
    unsigned own_access = (access & IBV_ACCESS_LOCAL_WRITE ? SRD_LOCAL_WRITE : 0) |
                          (access & IBV_ACCESS_REMOTE_WRITE ? SRD_REMOTE_WRITE : 0) |
                          (access & IBV_ACCESS_REMOTE_READ ? SRD_REMOTE_READ : 0);
    uint32_t key = 0;

    if (!mr)
        return NULL;
    error = srd_region_register(own_pd(pd), iova, length, own_access, &key);
    *mr = (struct ibv_mr){pd->context, pd, addr, length, key, key, key};
    return made_unless(error, mr);
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                               int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, iova, (unsigned)access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, (unsigned)access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    return freed_unless(
        is_inherited(mr->context) ? 0 : srd_region_deregister(own_pd(mr->pd), mr->handle), mr);
}

/* It has no interconnects to tell of. */
int efadv_query_mr(struct ibv_mr *mr, void *attr, uint32_t size)
{
    const uint64_t nothing[2] = {0};

    (void)mr;
    return sized_struct_write(attr, size, nothing, sizeof nothing, sizeof nothing);
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    struct srd_address peer = srd_client_config(context_of(pd->context)->device)->address;

    if (attr->port_num != ONLY_PORT || !attr->is_global || attr->grh.sgid_index != 0)
        return refuse(EINVAL);
    struct ah *ah = is_inherited(pd->context) ? refuse(INHERITED) : calloc(1, sizeof *ah);

    if (!ah)
        return NULL;
    memcpy(peer.ip, attr->grh.dgid.raw, sizeof peer.ip);
    ah->verbs = (struct ibv_ah){pd->context, pd, 0};
    return made_unless(srd_ah_create(own_pd(pd), &peer, &ah->number), ah);
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
    uint32_t number = ((struct ah *)ah)->number;

    return freed_unless(is_inherited(ah->context) ? 0 : srd_ah_destroy(own_pd(ah->pd), number), ah);
}

int efadv_query_ah(struct ibv_ah *ah, struct efa_ah_attr *attr, uint32_t size)
{
    const struct efa_ah_attr own = {.number = (uint16_t)((struct ah *)ah)->number};
    const size_t used = END_OF(struct efa_ah_attr, number);

    return sized_struct_write(attr, size, &own, used, used);
}
