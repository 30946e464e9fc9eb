/* The emulated device: libsrd on UDP sockets, which serves all its clients in one
 * thread. */
#ifndef SERVER_DEVICE_H
#define SERVER_DEVICE_H

#include <srd/srd.h>

struct device;

struct device_options {
    struct srd_config config;
    /* The address by which peers reach the device. With port 0, that is the configured address. */
    struct srd_address public_address;
    int listener; /* the listening control socket, or -1 */
    /* A connection to a first client, or -1. The device exits when that client disconnects. */
    int client;
    int signals; /* a signalfd that stops the device */
};

/* Returns 0 or an errno value. Call device_close even if this fails. */
int device_open(const struct device_options *options, struct device **device);

/* Serves clients until a signal arrives or the first client disconnects. Returns 0 or an errno
 * value. */
int device_run(struct device *device);

void device_close(struct device *device);

#endif
