/* The packets of one test, as its hosts sent and received them. */
#ifndef INTERFACE_PACKET_LOG_H
#define INTERFACE_PACKET_LOG_H

#include "common/address.h"
#include "protocols/history/history.h"

struct logged_host {
    const char *name;
    struct srdlab_address address;
    bool is_iut;
};

struct logged_packet {
    unsigned host; /* that sent or received it */
    uint64_t frame;
    uint64_t time;
    struct srdlab_address from; /* with the UDP source port */
    struct srdlab_address to;
    struct srdlab_bytes bytes;
};

struct packet_log {
    GArray *hosts;   /* of struct logged_host */
    GArray *packets; /* of struct logged_packet */
    uint64_t extensions;
    guint most_rows; /* of a history */
};

/* A packet between two IUTs is in the log twice. A flow is shown as its sender saw it, or else as
 * the IUT did to which a scripted peer sends. This tells whether the packet was seen there. */
bool packet_log_shows(const struct packet_log *log, const struct logged_packet *packet,
                      bool is_from_receiver);

/* Gives a flow the names of its ends, and the host whose frame numbers it has. */
void packet_log_name_flow(const struct packet_log *log, struct history_flow *flow,
                          const struct srdlab_address *sender,
                          const struct srdlab_address *receiver);

#endif
