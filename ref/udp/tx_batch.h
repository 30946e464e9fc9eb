/* Sends a device's datagrams. A run of them with the same size, destination, path and ECN codepoint
 * goes in one system call, with generic segmentation offload (UDP GSO), where the kernel has it. */
#ifndef SRD_TX_BATCH_H
#define SRD_TX_BATCH_H

#include <srd/srd.h>

enum {
    SRD_MAX_SEGMENTS = 64, /* Linux's limit for one call, which later kernels have doubled. */
};

struct srd_tx_batch {
    int sockets[SRD_MAX_PATHS];              /* One for each path, each with its own port. */
    struct srd_address peers[SRD_MAX_PATHS]; /* What each is connected to. Port 0 means nothing. */
    size_t longest_run;                      /* The most datagrams in one call: 1 without GSO. */
    struct srd_datagram slots[SRD_MAX_SEGMENTS + 1]; /* A run, and the datagram that ends it. */
};

/* The sockets must be open. */
void srd_tx_batch_init(struct srd_tx_batch *tx);

/* Sends all that the device has to send. A datagram that the kernel refuses is lost. */
void srd_tx_batch_send(struct srd_tx_batch *tx, struct srd_device *device, srd_time now);

#endif
