#include "progress.h"

#include <inttypes.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

void progress_show(const struct report *report, uint64_t planned)
{
    if (isatty(STDERR_FILENO))
        (void)fprintf(stderr, ERASE_LINE "%" PRIu64 " of %" PRIu64 ", %lld failed",
                      report_count(report), planned, report->summary[VERDICT_FAIL]);
}

void progress_clear(void)
{
    if (isatty(STDERR_FILENO))
        (void)fputs(ERASE_LINE, stderr);
}
