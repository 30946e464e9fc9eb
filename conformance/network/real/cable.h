/* A medium of Ethernet frames on one interface, through libpcap, with one IUT at its other end. */
#ifndef REAL_CABLE_H
#define REAL_CABLE_H

#include "medium.h"
#include "neighbours.h"

struct cable_options {
    const char *interface;
    unsigned host;
    bool knows_mac;        /* or else it asks */
    uint8_t mac[MAC_SIZE]; /* the IUT's */
    uint16_t vlan;         /* 0 for none */
    bool watches_arrivals;
};

/* The link has to be up. Its addresses are the caller's to set. */
struct medium *cable_open(const struct cable_options *options, GError **error);

uint64_t cable_mtu(const struct medium *medium);

/* Whether the IUT's MAC address is known. If not, packets for it make the cable ask, and are lost.
 */
bool cable_knows_the_iut(const struct medium *medium);

#endif
