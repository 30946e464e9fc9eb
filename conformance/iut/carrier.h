/* The ways to reach an IUT. */
#ifndef IUT_CARRIER_H
#define IUT_CARRIER_H

#include "iut/iut.h"

struct carrier {
    /* An error's message goes on from "the IUT". */
    bool (*call)(struct carrier *carrier, const struct srdlab_request *request,
                 struct srdlab_reply *reply, GError **error);
    char *(*last_words)(struct carrier *carrier);
    void (*close)(struct carrier *carrier);
};

struct carrier *carrier_open_json(const struct iut_target *target, GError **error);

struct carrier *carrier_open_stepper(const struct iut_target *target, GError **error);

/* The plugin runs in this process. The target's `pulse`, unless NULL, counts the calls. */
struct carrier *carrier_open_plugin(const struct iut_target *target, GError **error);

/* It stays loaded. */
const struct srdlab_plugin *carrier_load_plugin(const char *path, GError **error);

#endif
