/* The kernel's netem counts only what it passes and drops. This counts duplicates and reordering,
 * by comparing the packets that the hosts send with those that arrive. */
#ifndef TESTBED_TAPS_H
#define TESTBED_TAPS_H

#include "network/model/fabric.h"
#include "network/real/medium.h"

struct taps *taps_new(void);
void taps_free(struct taps *taps);

void taps_count(struct taps *taps, const struct medium_packet *packet,
                struct fabric_counts *counts);

#endif
