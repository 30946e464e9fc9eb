/* What became of the data packets in an SRD capture. */
#ifndef REPLAY_OUTCOMES_H
#define REPLAY_OUTCOMES_H

#include "network/import/probes.h"
#include "protocols/srd/scan/scan.h"

/* Appends a struct probe for each transmission in all selected contexts, and sentences to
 * `warnings`. Of `scan`, only the files and selectors are used. */
bool outcomes_read(struct scan_options scan, GArray *probes, GPtrArray *warnings, GError **error);

#endif
