/* From a UDP datagram to the SRD packets in it. They are known by their form and CRC, on any port.
 */
#ifndef CAPTURE_SIEVE_H
#define CAPTURE_SIEVE_H

#include "capture/unwrap.h"
#include "ledger/ledger.h"

/* Whatever goes to a device that the ledger knows is taken for SRD, however broken. */
struct sieve *sieve_new(const struct ledger *ledger);
void sieve_free(struct sieve *sieve);

/* Takes the next packet off the front of the datagram, which holds several if GSO or GRO merged
 * them. Sets all but the sighting's frame, time and context. False if there is none. */
bool sieve_next(const struct sieve *sieve, struct datagram *datagram, struct sighting *sighting);

/* Whether that packet has just been seen at another tap, as with `tcpdump -i any`. Notes it. */
bool sieve_is_copy(struct sieve *sieve, const struct sighting *sighting, uint64_t tap);

#endif
