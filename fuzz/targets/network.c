/* Endpoints over a hostile network, which then heals. After that, each must be able to reach the
 * next. */
#include "support/stateful.h"

/* Each host sends a probe to the next. The probe is empty, so that it fits any receive WR. */
static void append_probes(GString *epilogue, char **hosts, const char *status)
{
    for (char **host = hosts; *host; host++)
        g_string_append_printf(epilogue,
                               "post send on=%s to=%s size=0 within=idle as healed\n"
                               "expect completion wr=healed within=idle+3*deadline %s\n",
                               *host, host[1] ? host[1] : *hosts, status);
}

/* By the deadline, every earlier WR has its verdict or has been given up. The first probes may
 * still use a context that a restart removed, so only the second ones must succeed. */
static char *epilogue_for(const char *input)
{
    g_auto(GStrv) hosts = stateful_hosts(input);
    /* A topology's own settings may be unfit for the probes, and its slow links may hold frames for
     * long. Without a topology, the parser leaves these `link` steps out. */
    GString *epilogue =
        g_string_new("link * * down\nheal\nlink * * rate=10gbit delay=1us queue=1000000\n");

    for (char **host = hosts; *host; host++)
        g_string_append_printf(epilogue, "starve on=%s count=0\nstream to=%s count=0 buffers=4\n",
                               *host, *host);
    g_string_append(epilogue, "wait deadline+deadline/4\n");
    append_probes(epilogue, hosts, "status>=0");
    g_string_append(epilogue, "lenient off\nrule SRD-WR-10\n");
    append_probes(epilogue, hosts, "status=success");
    return g_string_free(epilogue, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *input = g_strndup((const char *)data, size);
    g_autofree char *epilogue = epilogue_for(input);

    stateful_play(input, epilogue, true);
    return 0;
}
