/* Says which packet an SRD packet is, in a way that does not vary between runs: by its context, its
 * number there and its attempt. The network decides its outcome by that. */
#ifndef CLUSTER_IDENTITY_H
#define CLUSTER_IDENTITY_H

#include <srdlab/iut.h>

struct identities *identities_new(void);
void identities_free(struct identities *identities);

/* Has to see every packet, as it is sent. Never returns 0. */
uint64_t identity_of(struct identities *identities, const struct srdlab_address *from,
                     const struct srdlab_address *to, struct srdlab_bytes datagram);

#endif
