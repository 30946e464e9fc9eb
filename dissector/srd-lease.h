// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the frame that shows the lease of each STATELESS_WRITE to be over (SRD-STL-12).
#ifndef SRD_LEASE_H
#define SRD_LEASE_H

#include "srd-context.h"

// For the first frame of a transmission.
void srd_lease_begin(srd_context_t *context, srd_transmission_t *transmission, uint64_t expires);

// For a packet that has a `clock`. Returns how many leases it is the first to show to be over.
uint32_t srd_lease_note_clock(srd_context_t *context, uint64_t clock, uint32_t frame);

#endif
