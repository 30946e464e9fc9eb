// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-flight.h"

void srd_flight_add(srd_context_t *context, const srd_request_t *request)
{
    if (request->answer_frame == 0 && request->psn >= context->sender_floor) {
        srd_psn_set_add(&context->in_flight, request->psn, request->psn);
        context->bytes_in_flight += request->size;
    }
}

// No PSN lies further above the floor than `lag` can say, which bounds the search.
static void remove_span(srd_context_t *context, uint64_t first, uint64_t last)
{
    uint64_t psn = first;
    last = MIN(last, context->sender_floor + UINT16_MAX);
    while (srd_psn_set_find(&context->in_flight, psn, last, &psn)) {
        srd_psn_set_remove(&context->in_flight, psn);
        context->bytes_in_flight -= srd_request_of(context, psn)->size;
    }
}

void srd_flight_remove(srd_context_t *context, const srd_request_t *request)
{
    remove_span(context, request->psn, request->psn);
}

void srd_flight_raise_floor(srd_context_t *context, uint64_t floor)
{
    if (floor > context->sender_floor) {
        remove_span(context, context->sender_floor, floor - 1);
        context->sender_floor = floor;
    }
}

void srd_flight_clear(srd_context_t *context)
{
    remove_span(context, context->sender_floor, UINT64_MAX);
}
