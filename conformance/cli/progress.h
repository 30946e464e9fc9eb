/* The line that shows how far a run is. Nothing is shown unless standard error is a terminal. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "report/formats/report.h"

void progress_show(const struct report *report, uint64_t planned);

/* Call this before printing anything else. */
void progress_clear(void);

#endif
