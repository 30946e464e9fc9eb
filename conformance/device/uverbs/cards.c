#include "cards.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NODES "/dev/infiniband/" UVERBS_NODE

/* Returns -1 in a process that no launcher has given a rank. */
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

/* Returns 0 if the choice is not valid. */
static uint64_t choose(const char *choice, long count)
{
    const uint64_t all = UINT64_MAX >> (UVERBS_MAX_CARDS - count);
    uint64_t chosen = 0;
    char *end;

    if (!choice || !*choice)
        return all;
    if (strcmp(choice, CHOICE_BY_RANK) == 0)
        return rank() >= 0 ? UINT64_C(1) << rank() % count : all;
    do {
        long number = strtol(choice, &end, 10);

        if (end == choice || number < 0 || number >= count)
            return 0;
        chosen |= UINT64_C(1) << number;
        choice = end + 1;
    } while (*end == ',');
    return *end ? 0 : chosen;
}

/* Returns a bit for each. If the environment is wrong, it says so once and returns 0. */
static uint64_t chosen_cards(void)
{
    static atomic_bool has_complained;
    const char *text = getenv(CLUSTER_VARIABLE) ? getenv(COUNT_VARIABLE) : NULL;
    long count = text ? strtol(text, NULL, 10) : 0;
    bool is_known = count >= 1 && count <= UVERBS_MAX_CARDS;
    uint64_t chosen = is_known ? choose(getenv(CHOICE_VARIABLE), count) : 0;

    if (chosen || atomic_exchange(&has_complained, true))
        return chosen;
    if (is_known)
        (void)fprintf(stderr,
                      "srdlab: " CHOICE_VARIABLE " takes '" CHOICE_BY_RANK
                      "', or numbers from 0 to %ld with commas between them\n",
                      count - 1);
    else
        (void)fputs(
            "srdlab: this process cannot see the devices, because it lacks " CLUSTER_VARIABLE
            " or " COUNT_VARIABLE " from the environment that 'srdlab exec' gave\n",
            stderr);
    return 0;
}

int cards_node_at(const char *path)
{
    char *end;

    if (!path || strncmp(path, NODES, strlen(NODES)) != 0)
        return -1;
    unsigned long number = strtoul(path + strlen(NODES), &end, 10);

    return !*end && end > path + strlen(NODES) && number < UVERBS_MAX_CARDS ? (int)number : -1;
}

bool cards_is_chosen(int card)
{
    return chosen_cards() >> card & 1;
}
