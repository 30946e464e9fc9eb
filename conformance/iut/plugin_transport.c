#include "transport.h"

#include <dlfcn.h>
#include <inttypes.h>

struct plugin_transport {
    struct transport base;
    const struct srdlab_plugin *plugin;
    void *instance;
    volatile uint64_t *pulse;
};

const struct srdlab_plugin *transport_load_plugin(const char *path, GError **error)
{
    /* Without a slash, dlopen would search the system's libraries and not this folder. */
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    void *library = dlopen(absolute, RTLD_NOW | RTLD_LOCAL);
    const struct srdlab_plugin *plugin = library ? dlsym(library, "srdlab_plugin") : NULL;

    if (!plugin)
        fail(error, "cannot load the plugin: %s", dlerror());
    else if (plugin->protocol != SRDLAB_PROTOCOL)
        fail(error, "%s is for adapter protocol %" PRIu64 ", and this srdlab speaks %d", path,
             plugin->protocol, SRDLAB_PROTOCOL);
    else if (!plugin->open || !plugin->call || !plugin->close)
        fail(error, "%s: srdlab_plugin lacks open, call or close", path);
    else
        return plugin;
    return NULL;
}

static bool call(struct transport *transport, const struct srdlab_request *request,
                 struct srdlab_reply *reply, GError **error)
{
    struct plugin_transport *self = (struct plugin_transport *)transport;

    (void)error;
    if (self->pulse)
        ++*self->pulse;
    self->plugin->call(self->instance, request, reply);
    return true;
}

static char *stderr_tail(struct transport *transport)
{
    (void)transport;
    return NULL;
}

static void close_transport(struct transport *transport)
{
    struct plugin_transport *self = (struct plugin_transport *)transport;

    self->plugin->close(self->instance);
    g_free(self);
}

struct transport *transport_open_plugin(const struct iut_target *target, GError **error)
{
    const struct srdlab_plugin *plugin =
        target->linked ? target->linked : transport_load_plugin(target->plugin, error);
    void *instance = plugin ? plugin->open() : NULL;

    if (!instance) {
        if (plugin)
            fail(error, "the plugin's open() gave NULL");
        return NULL;
    }
    struct plugin_transport *self = g_new0(struct plugin_transport, 1);

    self->base = (struct transport){call, stderr_tail, close_transport, NULL};
    self->plugin = plugin;
    self->instance = instance;
    self->pulse = target->pulse;
    return &self->base;
}
