/* UDP datagrams in capture files. */
#ifndef CAPTURE_H
#define CAPTURE_H

#include "base/error.h"

#include <srdlab/iut.h>

struct datagram {
    uint64_t frame; /* from 1, as Wireshark counts */
    uint64_t time;
    struct srdlab_address from;
    struct srdlab_address to;
    struct srdlab_bytes payload;
};

struct capture_summary {
    uint64_t frames;
    uint64_t cut_short; /* UDP datagrams that the snap length cut, which are passed over */
    bool ends_early;    /* the file is damaged after those frames */
};

typedef void capture_fn(void *context, const struct datagram *datagram);

/* Reads pcap or pcapng with one link type: Ethernet with any VLAN tags, Linux cooked, loopback or
 * raw IP. Other traffic is passed over. */
bool capture_read(const char *path, capture_fn *take, void *context,
                  struct capture_summary *summary, GError **error);

/* Writes an array of struct datagram as pcap of raw IP, with nanoseconds. */
bool capture_write(const char *path, const GArray *datagrams, GError **error);

#endif
