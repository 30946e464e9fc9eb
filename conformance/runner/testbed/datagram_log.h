/* What the network did to the latest datagrams of a test. It is read only after a failure. */
#ifndef TESTBED_DATAGRAM_LOG_H
#define TESTBED_DATAGRAM_LOG_H

#include "host.h"

enum datagram_stage {
    DATAGRAM_SENT,
    DATAGRAM_ARRIVED,
    DATAGRAM_DROPPED,
};

/* One datagram has an entry when it is sent, and one for each copy that arrives or is dropped. */
struct datagram_entry {
    enum datagram_stage stage;
    const struct host *from; /* either is NULL for an address that no host has */
    const struct host *to;
    uint64_t time;
    uint64_t frame; /* the sender's, when it is sent */
    GBytes *bytes;
    char *drop; /* its cause and place, or NULL */
};

struct datagram_log {
    GQueue entries; /* oldest first */
    size_t size;
    uint64_t complete_from; /* entries from before this time have made room for later ones */
};

/* A log starts as all zeros. */
void datagram_log_clear(struct datagram_log *log);

/* Takes the entry's `bytes` and `drop`. */
void datagram_log_add(struct datagram_log *log, struct datagram_entry entry);

#endif
