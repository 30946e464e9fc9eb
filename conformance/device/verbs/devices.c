/* Which devices a process sees. */
#include "objects.h"
#include "variables.h"

#include <endian.h>
#include <stdio.h>

enum {
    MAX_DEVICES = 64,
    /* Other providers' libraries ask whether it is theirs, by a pointer that follows it. */
    PRIVATE_PART = 256,
};

/* They last for ever, since a context may outlive the list. */
static struct device {
    struct ibv_device verbs;
    char private_part[PRIVATE_PART];
} devices[MAX_DEVICES];

static void describe_all(void)
{
    const char *cluster = getenv(CLUSTER_VARIABLE);

    for (int i = 0; cluster && i < MAX_DEVICES; i++) {
        struct ibv_device *device = &devices[i].verbs;

        device->node_type = IBV_NODE_UNSPECIFIED;
        device->transport_type = IBV_TRANSPORT_UNSPECIFIED;
        (void)snprintf(device->name, sizeof device->name, "efa_%d", i);
        (void)snprintf(device->dev_name, sizeof device->dev_name, "uverbs%d", i);
        (void)snprintf(device->dev_path, sizeof device->dev_path,
                       "%s/sys/class/infiniband_verbs/uverbs%d", cluster, i);
        (void)snprintf(device->ibdev_path, sizeof device->ibdev_path,
                       "%s/sys/class/infiniband/efa_%d", cluster, i);
    }
}

/* -1 in a process that no launcher has given one. */
static long rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "RANK",
                                        "SLURM_PROCID"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);

        if (value)
            return strtol(value, NULL, 10);
    }
    return -1;
}

/* A bit for each; or 0 if the choice is not valid. */
static uint64_t choose(const char *choice, long count)
{
    uint64_t chosen = 0;
    char *end;

    if (!choice || !*choice || strcmp(choice, CHOICE_BY_RANK) == 0)
        return choice && *choice && rank() >= 0 ? UINT64_C(1) << rank() % count : UINT64_MAX;
    do {
        long number = strtol(choice, &end, 10);

        if (end == choice || number < 0 || number >= count)
            return 0;
        chosen |= UINT64_C(1) << number;
        choice = end + 1;
    } while (*end == ',');
    return *end ? 0 : chosen;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *text = getenv(CLUSTER_VARIABLE) ? getenv(COUNT_VARIABLE) : NULL;
    long count = text ? strtol(text, NULL, 10) : 0;
    int found = 0;

    if (num_devices)
        *num_devices = 0;
    if (count < 1 || count > MAX_DEVICES) {
        (void)fputs("srdlab: the environment that 'srdlab exec' gave has been lost\n", stderr);
        return refuse(ENOSYS);
    }
    uint64_t chosen = choose(getenv(CHOICE_VARIABLE), count);

    if (!chosen) {
        (void)fprintf(stderr,
                      "srdlab: " CHOICE_VARIABLE " takes '" CHOICE_BY_RANK
                      "', or numbers from 0 to "
                      "%ld with commas between them\n",
                      count - 1);
        return refuse(EINVAL);
    }
    struct ibv_device **list = calloc(MAX_DEVICES + 1, sizeof(void *));

    pthread_once(&once, describe_all);
    for (int i = 0; list && i < count; i++) {
        if (chosen >> i & 1)
            list[found++] = &devices[i].verbs;
    }
    if (num_devices)
        *num_devices = found;
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

int ibv_get_device_index(struct ibv_device *device)
{
    return (int)((struct device *)device - devices);
}

__be64 ibv_get_device_guid(struct ibv_device *device)
{
    /* A locally administered one. */
    return htobe64(UINT64_C(0x0253524400000001) + (uint64_t)ibv_get_device_index(device));
}
