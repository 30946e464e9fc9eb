/* Sends a device's datagrams. A run of equal ones on one path goes in one system call, with UDP
 * segmentation offload, where the kernel has that. */
#ifndef SRD_OUTBOX_H
#define SRD_OUTBOX_H

#include <srd/srd.h>

enum {
    SRD_MAX_SEGMENTS = 64, /* the kernel's limit, which later ones have doubled */
};

struct srd_outbox {
    int sockets[SRD_MAX_PATHS];
    size_t longest_run;                              /* 1 without segmentation */
    struct srd_datagram slots[SRD_MAX_SEGMENTS + 1]; /* a run, and the datagram that ends it */
};

/* The sockets are open. */
void srd_outbox_init(struct srd_outbox *outbox);

/* All that the device has. What the kernel refuses is lost. */
void srd_outbox_send(struct srd_outbox *outbox, struct srd_device *device, srd_time now);

#endif
