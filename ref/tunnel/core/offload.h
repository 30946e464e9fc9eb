/* TCP segmentation and receive offload, as a card would do them. The host hands over and takes up
 * to 64 KiB at a time, which saves most of its work for each packet. */
#ifndef TUNNEL_OFFLOAD_H
#define TUNNEL_OFFLOAD_H

#include "ip.h"

/* What is left to do for a packet, in the terms of virtio-net. */
struct offload {
    size_t segment_size; /* The TCP payload of each packet; 0 if it is only one. */
    size_t header_size;  /* Up to the TCP payload. Only coalescing sets it. */
    /* The checksum from `checksum_start` on has only the pseudo header's sum in its field. */
    bool needs_checksum;
    size_t checksum_start;
    size_t checksum_offset; /* From there to the field. */
};

typedef void offload_packet_fn(void *context, const uint8_t *packet, size_t size);

/* Gives each finished packet to `take`, and spoils the bytes. False if `offload` does not fit them.
 */
bool offload_segment(uint8_t *bytes, size_t size, const struct offload *offload,
                     offload_packet_fn *take, void *context);

typedef void offload_write_fn(void *context, const struct offload *offload, const uint8_t *bytes,
                              size_t size);

/* Joins TCP segments that follow each other. Set the first two members, and zero the rest. */
struct coalescer {
    offload_write_fn *write;
    void *context;
    struct offload offload;
    size_t size; /* 0 while it is empty. */
    uint8_t bytes[IP_MAX_SIZE];
};

void coalescer_add(struct coalescer *coalescer, const uint8_t *packet, size_t size);
void coalescer_flush(struct coalescer *coalescer);

#endif
