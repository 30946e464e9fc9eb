/* Endpoints over a hostile network, which then heals. From then on each has to reach the next. */
#include "support/stage.h"

/* An empty message fits any receive WR. */
static void greet(GString *ending, char **hosts, const char *status)
{
    for (char **host = hosts; *host; host++)
        g_string_append_printf(ending,
                               "post send on=%s to=%s size=0 within=idle as healed\n"
                               "expect completion wr=healed within=idle+3*deadline %s\n",
                               *host, host[1] ? host[1] : *hosts, status);
}

/* By the deadline, all that was sent before has its verdict or has been given up. The first
 * greetings may still meet a context that a restart took away. */
static char *ending_for(const char *input)
{
    g_auto(GStrv) hosts = stage_hosts(input);
    GString *ending = g_string_new("heal\n");

    for (char **host = hosts; *host; host++)
        g_string_append_printf(ending, "starve on=%s count=0\nstream to=%s count=0 buffers=4\n",
                               *host, *host);
    g_string_append(ending, "wait deadline+deadline/4\n");
    greet(ending, hosts, "status>=0");
    g_string_append(ending, "lenient off\nrule SRD-WR-10\n");
    greet(ending, hosts, "status=success");
    return g_string_free(ending, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *input = g_strndup((const char *)data, size);
    g_autofree char *ending = ending_for(input);

    stage_play(input, ending, true);
    return 0;
}
