/* A medium of Ethernet frames on one interface, through libpcap, with one IUT at its other end. */
#ifndef REAL_CABLE_H
#define REAL_CABLE_H

#include "medium.h"

struct cable_options {
    const char *interface;
    unsigned host;
    bool knows_mac;        /* if false, ARP or neighbour discovery finds it */
    uint8_t mac[MAC_SIZE]; /* the IUT's */
    uint16_t vlan;         /* 0 for none */
    bool watches_arrivals;
};

/* The link must be up. The caller sets the medium's addresses. */
struct medium *cable_open(const struct cable_options *options, GError **error);

/* Asks for the IUT's MAC address from each of the runner's addresses, so that the IUT learns
 * theirs.
 */
void cable_announce(struct medium *medium);

uint64_t cable_mtu(const struct medium *medium);

/* Returns whether the IUT's MAC address is known. Until it is, a packet for the IUT is dropped, and
 * an ARP request or neighbour solicitation is sent instead. */
bool cable_knows_the_iut(const struct medium *medium);

#endif
