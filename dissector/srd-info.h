// SPDX-License-Identifier: GPL-2.0-or-later
// The Info column.
#ifndef SRD_INFO_H
#define SRD_INFO_H

#include "srd-analysis.h"

// Appends one packet's summary. `analysis` may be NULL.
void srd_info_append(column_info *columns, const srd_packet_t *packet,
                     const srd_analysis_t *analysis, bool relative_psns);

#endif
