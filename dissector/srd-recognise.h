// SPDX-License-Identifier: GPL-2.0-or-later
// Tells a damaged SRD packet from a datagram of another protocol that uses the same port.
#ifndef SRD_RECOGNISE_H
#define SRD_RECOGNISE_H

#include "srd-context.h"

// Whether the packet that starts the tvb, and has `size` bytes on the wire, was meant as SRD.
// It was if it goes to a known device, or if its header is SRD's in all but one field.
bool srd_recognise(tvbuff_t *tvb, int size, const srd_datagram_t *datagram);

// Remembers both devices of a packet whose header is SRD's. For the first pass only.
void srd_recognise_learn(tvbuff_t *tvb, int size, const srd_datagram_t *datagram);

#endif
