// SPDX-License-Identifier: GPL-2.0-or-later
// A set of PSNs, in file scope.
//
// An ACK may repeat a range of 65,536 PSNs that it has given many times. A search takes 64 PSNs a
// step and skips empty pages, so its cost has a small bound however long the capture is.
#ifndef SRD_PSN_SET_H
#define SRD_PSN_SET_H

#include <stdbool.h>
#include <stdint.h>

#include <epan/wmem_scopes.h>

// All zeros is the empty set.
typedef struct {
    wmem_map_t *pages;
} srd_psn_set_t;

// Spans include both ends, and `last` is below 2^64 - 4096.
void srd_psn_set_add(srd_psn_set_t *set, uint64_t first, uint64_t last);
void srd_psn_set_remove(srd_psn_set_t *set, uint64_t psn);

// Finds the lowest member of a span, which may be empty.
bool srd_psn_set_find(const srd_psn_set_t *set, uint64_t first, uint64_t last, uint64_t *found);

#endif
