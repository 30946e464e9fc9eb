// SPDX-License-Identifier: GPL-2.0-or-later
// Which transmissions were lost.
//
// A transmission counts as lost if it was sent again, and no reply shows that it or an earlier one
// arrived. A later frame can show that it was only late, so the mark may be taken back.
#ifndef SRD_LOSS_H
#define SRD_LOSS_H

#include "srd-context.h"

// Notes that a range gave a PSN its first verdict, at the request's `answer_time`.
void srd_loss_note_range(const srd_context_t *context, srd_request_t *request);

// Brings a request's marks up to date, and adds each transmission whose mark changes to a list,
// which it makes if need be.
void srd_loss_update(const srd_context_t *context, srd_request_t *request, wmem_list_t **changed);

#endif
