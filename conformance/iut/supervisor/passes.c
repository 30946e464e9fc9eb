#include "passes.h"

#include "sockets.h"

enum {
    PASSES = 16, /* few enough that the link's ring holds what they send */
};

/* What the user has set comes first. */
static void append_to_variable(const char *name, const char *value)
{
    const char *own = g_getenv(name);
    g_autofree char *both = g_strjoin(own && *own ? ":" : "", own ? own : "", value, NULL);

    g_setenv(name, both, true);
}

void passes_preload_shim(const char *folder)
{
    /* By its folder, since LD_PRELOAD has no way to hold a space. */
    append_to_variable("LD_LIBRARY_PATH", folder);
    append_to_variable("LD_PRELOAD", "libsrdlab-shim.so");
    /* gcc's ASan would otherwise refuse to follow another library. */
    append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
}

void passes_renew(struct supervisor *supervisor)
{
    bool must_see_all =
        supervisor->reader == 0 || supervisor->arrivals || sockets_may_fail(supervisor->sockets);

    supervisor->page->passes = must_see_all ? 0 : PASSES;
}

void passes_collect(struct supervisor *supervisor)
{
    supervisor->progress += supervisor->page->has_transferred;
    supervisor->page->has_transferred = false;
}
