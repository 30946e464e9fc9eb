/* Tracks the regions and AHs of a client's PD, so that the client can destroy only its own, and so
 * that they are destroyed when it leaves. */
#ifndef DEVICE_KEYS_H
#define DEVICE_KEYS_H

#include "client.h"

/* Carries out ABI_REGISTER or ABI_CREATE_AH. This and keys_drop return 0 or an errno value. */
int keys_add(struct client *client, struct client_pd *pd, const struct abi_request *request,
             uint32_t *number);
int keys_drop(struct client *client, struct client_pd *pd, bool is_ah, uint32_t number);

void keys_drop_all(struct client *client, struct client_pd *pd);

/* Returns the address of an AH, or all zeros if there is no such AH. */
struct srd_address keys_peer_of(const struct client_pd *pd, uint32_t ah);

#endif
