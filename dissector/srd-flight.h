// SPDX-License-Identifier: GPL-2.0-or-later
// A context's bytes in flight: those of the PSNs that were sent and are not resolved. A PSN counts
// once, however often it is sent.
#ifndef SRD_FLIGHT_H
#define SRD_FLIGHT_H

#include "srd-context.h"

// For the first frame of a PSN.
void srd_flight_add(srd_context_t *context, const srd_request_t *request);

// For a PSN that has its verdict. It need not be in flight.
void srd_flight_remove(srd_context_t *context, const srd_request_t *request);

// The PSNs below the sender's floor are resolved, even if the capture shows no verdict.
void srd_flight_raise_floor(srd_context_t *context, uint64_t floor);

// For a RESET, at which the sender gives up every PSN.
void srd_flight_clear(srd_context_t *context);

#endif
