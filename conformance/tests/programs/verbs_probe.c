/* Loads libibverbs with dlopen, as NCCL and Gloo do. Prints the first card's name, part and
 * capabilities. Then registers a block from malloc so many times, and prints how often it could.
 *
 *     verbs-probe REGIONS BYTES */
#include <dlfcn.h>
#include <infiniband/efadv.h>
#include <stdio.h>
#include <stdlib.h>

#define FIND(library, name) (__extension__(__typeof__(name) *) dlsym(library, #name))

static void *verbs;

static void describe(struct ibv_context *context)
{
    struct ibv_device_attr general;
    struct efadv_device_attr efa;

    if (FIND(verbs, ibv_query_device)(context, &general) ||
        FIND(dlopen("libefa.so.1", RTLD_NOW), efadv_query_device)(context, &efa, sizeof efa))
        exit(EXIT_FAILURE);
    printf("%s part=%x capabilities=%x\n", context->device->name, general.vendor_part_id,
           efa.device_caps);
}

static void register_regions(struct ibv_context *context, long wanted, size_t size)
{
    struct ibv_pd *pd = FIND(verbs, ibv_alloc_pd)(context);
    void *block = malloc(size);
    long made = 0;

    while (made < wanted && FIND(verbs, ibv_reg_mr)(pd, block, size, IBV_ACCESS_LOCAL_WRITE))
        made++;
    printf("regions=%ld errno=%d\n", made, made < wanted ? errno : 0);
    free(block);
}

int main(int argc, char **argv)
{
    verbs = dlopen("libibverbs.so.1", RTLD_NOW);
    struct ibv_device **cards = verbs && argc == 3 ? FIND(verbs, ibv_get_device_list)(NULL) : NULL;
    struct ibv_context *context = cards && *cards ? FIND(verbs, ibv_open_device)(*cards) : NULL;

    if (!context)
        return EXIT_FAILURE;
    describe(context);
    register_regions(context, strtol(argv[1], NULL, 10), strtoul(argv[2], NULL, 10));
    return EXIT_SUCCESS;
}
