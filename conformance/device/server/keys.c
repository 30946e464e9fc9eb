#include "keys.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

/* A region, or an AH with the number of times that it was created. */
struct key {
    bool is_ah;
    uint32_t number;
    uint32_t uses;
    struct srd_address peer;
};

static int by_key(const void *first, const void *second)
{
    const struct key *a = first;
    const struct key *b = second;

    if (a->is_ah != b->is_ah)
        return a->is_ah - b->is_ah;
    return (a->number > b->number) - (a->number < b->number);
}

static int release_key(struct srd_pd *pd, const struct key *key)
{
    return key->is_ah ? srd_ah_destroy(pd, key->number) : srd_region_deregister(pd, key->number);
}

int keys_drop(struct client *client, struct client_pd *pd, bool is_ah, uint32_t number)
{
    struct key wanted = {is_ah, .number = number};
    struct key *const *found = tfind(&wanted, &pd->keys, by_key);
    struct key *key = found ? *found : NULL;

    if (!key)
        return EINVAL;
    client->keys--;
    if (--key->uses == 0) {
        tdelete(key, &pd->keys, by_key);
        free(key);
    }
    return release_key(pd->pd, &wanted);
}

int keys_add(struct client *client, struct client_pd *pd, const struct abi_request *request,
             uint32_t *number)
{
    struct key *key = client->keys < ABI_MAX_KEYS ? calloc(1, sizeof *key) : NULL;

    if (!key)
        return ENOMEM;
    key->is_ah = request->op == ABI_CREATE_AH;
    key->peer = request->peer;
    int error = key->is_ah ? srd_ah_create(pd->pd, &request->peer, &key->number)
                           : srd_region_register(pd->pd, request->address, request->length,
                                                 request->value, &key->number);
    struct key **kept = error ? NULL : tsearch(key, &pd->keys, by_key);

    if (!error && !kept) {
        release_key(pd->pd, key);
        error = ENOMEM;
    }
    if (kept) {
        (*kept)->uses++;
        client->keys++;
        *number = key->number;
    }
    if (!kept || *kept != key)
        free(key);
    return error;
}

void keys_drop_all(struct client *client, struct client_pd *pd)
{
    while (pd->keys) {
        const struct key *key = *(struct key **)pd->keys; /* a node begins with its key */

        keys_drop(client, pd, key->is_ah, key->number);
    }
}

struct srd_address keys_peer_of(const struct client_pd *pd, uint32_t ah)
{
    struct key *const *found = tfind(&(struct key){true, .number = ah}, &pd->keys, by_key);

    return found ? (*found)->peer : (struct srd_address){0};
}
