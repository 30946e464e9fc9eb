/* The loop of srd-device: one emulated device on UDP sockets, in a process of its own. */
#ifndef SERVER_STANDALONE_H
#define SERVER_STANDALONE_H

#include <srd/srd.h>

struct standalone_options {
    struct srd_config config;
    /* The address by which peers reach the device. With port 0, that is the configured address. */
    struct srd_address public_address;
    int listener; /* these two are as in struct device_options */
    int client;
    int signals; /* a signalfd that stops the device */
};

/* Serves clients until a signal arrives or the first client disconnects. Returns 0 or an errno
 * value. */
int standalone_run(const struct standalone_options *options, const char **what_failed);

#endif
