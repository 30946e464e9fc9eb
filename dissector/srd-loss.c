// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-loss.h"

enum {
    // No reply can name a transmission that lies further back, since `attempt` has 8 bits.
    MAX_REVISED = 256
};

// A range names no attempt. It is put down to the latest transmission that had the time for a
// round trip, or else to the first.
void srd_loss_note_range(const srd_context_t *context, srd_request_t *request)
{
    nstime_t sent_by;
    nstime_delta(&sent_by, &request->answer_time, &context->min_rtt);
    const srd_transmission_t *candidate = request->latest;
    while (candidate != request->first &&
           (candidate->frame == 0 || nstime_cmp(&candidate->time, &sent_by) > 0)) {
        candidate = candidate->earlier;
    }
    request->range_arrival = candidate;
}

// Returns the number below which transmissions are lost.
static uint32_t first_not_lost(const srd_context_t *context, const srd_request_t *request)
{
    uint32_t number = request->latest->number;
    if (request->first_arrival == NULL && request->range_arrival == NULL) {
        // Silence means nothing in a capture of one direction, and a RESET names no packet.
        return context->has_replies && context->reset_frame == 0 ? number : 0;
    }
    if (request->first_arrival != NULL) {
        number = request->first_arrival->number;
    }
    if (request->range_arrival != NULL) {
        number = MIN(number, request->range_arrival->number);
    }
    return number;
}

void srd_loss_update(const srd_context_t *context, srd_request_t *request, wmem_list_t **changed)
{
    uint32_t limit = first_not_lost(context, request);
    srd_transmission_t *transmission = request->latest;
    for (int i = 0; i < MAX_REVISED && transmission != NULL; i++) {
        bool lost = transmission->frame != 0 && transmission->number < limit &&
                    transmission->expired_in == 0;
        if (lost != transmission->lost) {
            transmission->lost = lost;
            if (*changed == NULL) {
                *changed = wmem_list_new(wmem_file_scope());
            }
            wmem_list_append(*changed, transmission);
        }
        transmission = transmission->earlier;
    }
}
