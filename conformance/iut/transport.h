/* The transports of the adapter protocol, which are the ways to reach an IUT's adapter. */
#ifndef IUT_TRANSPORT_H
#define IUT_TRANSPORT_H

#include "iut.h"

struct transport {
    /* An error's message goes on from "the IUT". */
    bool (*call)(struct transport *transport, const struct srdlab_request *request,
                 struct srdlab_reply *reply, GError **error);
    char *(*stderr_tail)(struct transport *transport);
    void (*close)(struct transport *transport);
};

struct transport *transport_open_json(const struct iut_target *target, GError **error);

struct transport *transport_open_virtual_clock(const struct iut_target *target, GError **error);

/* The plugin runs in this process. The target's `pulse`, unless NULL, counts the calls. */
struct transport *transport_open_plugin(const struct iut_target *target, GError **error);

/* It stays loaded. */
const struct srdlab_plugin *transport_load_plugin(const char *path, GError **error);

#endif
