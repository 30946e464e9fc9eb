/* How a scripted peer's packet reaches the IUT, in any protocol. The packet is a record whose
 * `peer` is its sender, and whose `host` is the IUT. */
#ifndef STEPS_INJECTION_H
#define STEPS_INJECTION_H

#include "script.h"

/* Changes the bytes as the current step asks, and gives them their checksum. */
void injection_damage(struct script *script, const struct record *packet, GByteArray *datagram);

/* For a packet of that size that the current step sends. It takes a microsecond, so that no two
 * things that a scenario does to the IUT from outside are simultaneous. */
void injection_prepare(struct script *script, struct record *packet, size_t size);

/* Delivers the bytes now. */
void injection_send(struct script *script, const struct record *packet,
                    struct srdlab_bytes datagram);

/* When a reply with that delay and jitter leaves, and whether something of that likelihood occurs.
 */
uint64_t injection_time(struct script *script, uint64_t after, uint64_t jitter);
bool injection_happens(struct script *script, uint64_t percent);

#define DEFAULT_ROUND_TRIP (20 * MICROSECOND)

#endif
