// SPDX-License-Identifier: GPL-2.0-or-later
// Statistics by context and by path, for `tshark -z` and the Statistics menu.
#ifndef SRD_STATS_H
#define SRD_STATS_H

#include "srd-analysis.h"

void srd_stats_register(void);

// Reports a packet that has a context to whatever table is listening.
void srd_stats_report(packet_info *pinfo, const srd_packet_t *packet,
                      const srd_analysis_t *analysis);

#endif
