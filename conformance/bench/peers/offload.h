/* A UDP socket with segmentation and receive offload (GSO and GRO), for the transports that leave
 * their socket to the application. It does for them what libsrd's driver does for libsrd. */
#ifndef BENCH_OFFLOAD_H
#define BENCH_OFFLOAD_H

#include "peer.h"

enum {
    OFFLOAD_MAX_SEGMENTS = 64, /* the most that every kernel with GSO takes */
    OFFLOAD_MAX_BYTES = 65000,
};

/* Returns a socket that is connected to config->other. Only a stream asks for GRO. */
int offload_open(const struct peer_config *config);

/* Sends `size` bytes in one system call, as datagrams of `segment` bytes; the last may be shorter.
 * Returns false if the kernel refuses them. */
bool offload_send(int udp, const void *bytes, size_t size, size_t segment);

/* Takes `size` bytes that came together, as datagrams of `segment` bytes. */
typedef void offload_receiver(const uint8_t *bytes, size_t size, size_t segment);

/* Gives the receiver what one system call reads. It does not wait. */
void offload_receive(int udp, offload_receiver *receiver);

#endif
