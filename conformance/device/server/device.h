/* The emulated device: the reference engine on UDP sockets, serving its clients in one thread. */
#ifndef SERVER_DEVICE_H
#define SERVER_DEVICE_H

#include <srd/srd.h>

struct device;

struct device_options {
    struct srd_config config;
    struct srd_address public_address; /* by which peers reach it; with port 0 it is its own */
    int listener;                      /* or -1 */
    int client;                        /* a connected one, whose leaving ends the device; or -1 */
    int signals;                       /* ends the device once it is readable */
};

/* Gives 0 or an errno value, as does the next. */
int device_open(const struct device_options *options, struct device **device);

/* Until it is told to end. */
int device_run(struct device *device);

void device_close(struct device *device);

#endif
