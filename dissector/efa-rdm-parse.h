// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the fields of an EFA RDM packet, and what is wrong with it.
#ifndef EFA_RDM_PARSE_H
#define EFA_RDM_PARSE_H

#include <epan/tvbuff.h>

#include "efa-rdm-types.h"

typedef enum {
    // These end the parsing.
    EFA_RDM_CUT, // Cut by the snap length, so the packet is not at fault.
    EFA_RDM_TRUNCATED,
    EFA_RDM_UNKNOWN_VERSION,
    EFA_RDM_UNKNOWN_TYPE,
    EFA_RDM_BAD_NEXTRA,
    // These do not.
    EFA_RDM_BAD_FLAGS,
    EFA_RDM_BAD_RAW_ADDR,
    EFA_RDM_BAD_SEG_LENGTH,
    EFA_RDM_OVERRUN,
    EFA_RDM_TRAILING,
    EFA_RDM_FINDING_COUNT,
} efa_rdm_finding_t;

enum {
    EFA_RDM_MAX_ITEMS = 24
};

// A field that is not empty, and was captured in full.
typedef struct {
    efa_rdm_field_t field;
    int offset;
    int size;
} efa_rdm_item_t;

typedef struct {
    const efa_rdm_type_t *type; // NULL unless the version and the type are known.
    efa_rdm_item_t items[EFA_RDM_MAX_ITEMS];
    int item_count;
    bool has[EFA_FIELD_COUNT];
    uint64_t value[EFA_FIELD_COUNT]; // 0 for one that is absent or no integer.
    bool found[EFA_RDM_FINDING_COUNT];
    int header_size; // As far as it was parsed.
    bool has_data;   // The header is whole, and of a type that carries data.
    int data_size;
} efa_rdm_packet_t;

// Throws nothing.
void efa_rdm_parse(tvbuff_t *tvb, efa_rdm_packet_t *packet);

// Whether the type is known, and the captured bytes show no fault.
bool efa_rdm_is_well_formed(const efa_rdm_packet_t *packet);

#endif
