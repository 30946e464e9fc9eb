/* Dormant contexts, which keep an idle peer cheap.
 *
 * A context that has been idle for a while is freed, and leaves a small record in its peer. The
 * next WR makes a context from that record, with the same token and the next PSN, so the receiver
 * notices nothing. Its congestion control starts afresh, as TCP's does after an idle time (RFC
 * 5681, section 4.1). A record has no timer: it is simply of no use once the context would have
 * retired. */
#ifndef SRD_TRANSPORT_DORMANT_H
#define SRD_TRANSPORT_DORMANT_H

#include "transport/outbound.h"

/* Returns when an active context will have been idle for long enough, unless it is used again. */
srd_time srd_dormant_due(const struct srd_outbound *context);

/* Writes the record and returns true, if the context can become dormant now. The caller frees it.
 */
bool srd_dormant_save(const struct srd_outbound *context);

/* Uses the peer's record up. If that was valid, it prepares the new context, gives the GRANT with
 * which to activate it, and returns true. */
bool srd_dormant_restore(struct srd_outbound *context, struct srd_packet *grant);

/* Drops the record with that address and token. Returns false if there is none. */
bool srd_dormant_reset(struct srd_device *device, const struct srd_address *address,
                       uint64_t token);

#endif
