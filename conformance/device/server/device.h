/* An emulated device's side of <srd/client.h>: it serves all its clients from one libsrd device,
 * which is its engine. Its owner runs the loop, and carries the engine's packets. */
#ifndef SERVER_DEVICE_H
#define SERVER_DEVICE_H

#include "traps.h"

struct device;

struct device_options {
    struct srd_config config; /* the engine's, with the address by which peers reach it */
    int listener;             /* the listening control socket, or -1 */
    /* A connection to a first client, or -1. The device ends when that client disconnects. */
    int client;
    void (*send_packets)(void *context); /* sends those that the engine has ready */
    void *context;
};

/* Returns NULL with errno set on failure. */
struct device *device_open(const struct device_options *options, struct srd_device *engine);
void device_close(struct device *device);

struct traps *device_traps(struct device *device);

/* When this is readable, call device_serve. */
int device_descriptor(const struct device *device);

/* Accepts a client, and handles one request of each that has sent any. */
void device_serve(struct device *device);

/* Call this before the engine gets packets, so that a receive WR which was posted before a packet
 * was sent is there when the packet arrives. */
void device_post_wrs(struct device *device);

/* Also evicts clients. Returns false if there is more to do before the owner may sleep. Otherwise
 * clients follow a doorbell with a message, until device_wake is called. */
bool device_deliver_completions(struct device *device);
void device_wake(struct device *device);

/* Whether its first client has gone. */
bool device_has_ended(const struct device *device);

/* A reset is like a power cut: clients lose their objects, and peers lose their contexts. When a
 * client wants one, call device_reset, and then replace the engine. */
bool device_wants_reset(const struct device *device);
void device_reset(struct device *device);
void device_set_engine(struct device *device, struct srd_device *engine);

#endif
