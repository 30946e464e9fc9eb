/* One endpoint against a hostile peer. The input picks packets, calls, time and failing
 * allocations. */
#include "support/stateful.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *input = g_strndup((const char *)data, size);

    stateful_play(input, "wait 2*rto_max+2*rnr_max\n", false);
    return 0;
}
