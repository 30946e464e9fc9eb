/* What became of the data packets in an SRD capture. */
#ifndef REPLAY_OUTCOMES_H
#define REPLAY_OUTCOMES_H

#include "network/import/probes.h"
#include "protocols/srd/scan/scan.h"

/* Of `scan`, only the files and selectors count. Takes all selected contexts together. Adds
 * sentences to `warnings`. */
bool outcomes_read(struct scan_options scan, GArray *probes, GPtrArray *warnings, GError **error);

#endif
