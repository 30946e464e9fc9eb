/* Finds the SRD packets in a UDP datagram, on any port, by their format and CRC. */
#ifndef SCAN_FILTER_H
#define SCAN_FILTER_H

#include "capture/decapsulate.h"
#include "capture/sightings.h"
#include "protocols/srd/flows/flow_tracker.h"

/* Whatever goes to a device that the tracker knows is taken for SRD, however broken. */
struct filter *filter_new(const struct flow_tracker *tracker);
void filter_free(struct filter *filter);

/* Takes the next packet off the front of the datagram, which holds several if GSO or GRO merged
 * them. Sets all but the observation's frame, time and context. False if there is none. */
bool filter_next(const struct filter *filter, struct datagram *datagram,
                 struct observation *observation);

/* Whether the capture has all of the packet, and its CRC is correct. */
bool filter_is_intact(const struct observation *observation);

/* Whether the snap length cut it. */
bool filter_is_cut(const struct observation *observation);

/* A hash of the packet's ports and first bytes, which its copies share even if they are cut. */
uint64_t filter_name(const struct observation *observation);

/* Whether that packet has just been seen at another tap (an interface or a mirror), as with
 * `tcpdump -i any`, or at any time in another file. An intact packet is never a copy of one that
 * was not, since it can be checked. Remembers the packet for later calls. */
bool filter_is_copy(struct filter *filter, const struct observation *observation, uint64_t tap,
                    guint file);

const struct sightings *filter_sightings(const struct filter *filter);

/* Estimates how many packets GSO or GRO merged in a datagram, from the length of the first. */
size_t filter_count_merged(const struct datagram *datagram);

#endif
