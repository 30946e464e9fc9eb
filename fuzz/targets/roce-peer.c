/* A RoCE device against a hostile peer, or two on a faulty network. The input picks packets, calls
 * and time. Against our own endpoint, a finding may as well be a mistake of the monitor. */
#include "support/stateful.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *input = g_strndup((const char *)data, size);
    g_auto(GStrv) hosts = stateful_hosts(input);

    stateful_play(input, "wait 2*rto_max\n", *hosts != NULL);
    return 0;
}
