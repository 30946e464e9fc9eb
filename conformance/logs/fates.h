/* What became of the data packets in an SRD capture. */
#ifndef LOGS_FATES_H
#define LOGS_FATES_H

#include "capture/scan.h"
#include "logs/probes.h"

/* Of `scan`, only the files and selectors count. Takes all selected contexts together. Adds
 * sentences to `warnings`. */
bool fates_read(struct scan_options scan, GArray *probes, GPtrArray *warnings, GError **error);

#endif
