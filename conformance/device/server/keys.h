/* The regions and AHs of a client's PD, so that it can name only its own and they end with it. */
#ifndef DEVICE_KEYS_H
#define DEVICE_KEYS_H

#include "client.h"

/* For ABI_REGISTER or ABI_CREATE_AH. These two give 0 or an errno value. */
int keys_add(struct client *client, struct client_pd *pd, const struct abi_request *request,
             uint32_t *number);
int keys_drop(struct client *client, struct client_pd *pd, bool is_ah, uint32_t number);

void keys_drop_all(struct client *client, struct client_pd *pd);

/* All zeros if there is no such AH. */
struct srd_address keys_peer_of(const struct client_pd *pd, uint32_t ah);

#endif
