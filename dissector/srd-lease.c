// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-lease.h"

// Merges two skew heaps (Sleator and Tarjan, 1986), in logarithmic amortised time.
static srd_transmission_t *merge(srd_transmission_t *a, srd_transmission_t *b)
{
    srd_transmission_t *root = NULL;
    srd_transmission_t **link = &root;
    while (a != NULL && b != NULL) {
        srd_transmission_t *first = a->expires <= b->expires ? a : b;
        b = first == a ? b : a;
        a = first->leases[1];
        first->leases[1] = first->leases[0];
        *link = first;
        link = &first->leases[0];
    }
    *link = a != NULL ? a : b;
    return root;
}

void srd_lease_begin(srd_context_t *context, srd_transmission_t *transmission, uint64_t expires)
{
    transmission->expires = expires;
    if (context->clock_frame != 0 && context->clock >= expires) {
        transmission->lease_over_in = context->clock_frame;
    } else {
        context->leases = merge(context->leases, transmission);
    }
}

uint32_t srd_lease_note_clock(srd_context_t *context, uint64_t clock, uint32_t frame)
{
    if (context->clock_frame == 0 || clock > context->clock) {
        context->clock = clock;
        context->clock_frame = frame;
    }
    uint32_t ended = 0;
    for (; context->leases != NULL && context->leases->expires <= clock; ended++) {
        srd_transmission_t *first = context->leases;
        first->lease_over_in = frame;
        context->leases = merge(first->leases[0], first->leases[1]);
    }
    return ended;
}
