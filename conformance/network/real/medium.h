/* A medium carries real packets between the runner and its IUTs: loopback sockets or a cable.
 *
 * The runner knows every host by a logical address, the same as in virtual time. A medium maps
 * those to real IP addresses, and leaves ports as they are. */
#ifndef REAL_MEDIUM_H
#define REAL_MEDIUM_H

#include "capture/ip.h"
#include "common/address.h"
#include "common/ecn.h"

enum {
    MEDIUM_MAX_HOSTS = 64,
    MAC_SIZE = 6,
};

/* The topology that a test asks for. */
struct layout {
    unsigned hosts;
    struct srdlab_address addresses[MEDIUM_MAX_HOSTS];
    bool has_network; /* or else only the first host is an IUT */
    unsigned paths;
    uint64_t mtu;
    bool has_own_packets; /* the IUTs may use any port and any IP protocol */
    /* All the IUTs are QPs of one card. Each knows the other by an address of the runner's. */
    bool shares_a_card;
    ip_readdress_fn *readdress; /* or NULL */
};

struct medium_packet {
    unsigned host;
    bool is_arrival;            /* at the host, from a network that the runner only watches */
    bool was_corrupted;         /* so that the host's kernel will drop it */
    uint64_t time;              /* by monotonic_now */
    struct srdlab_address from; /* with the UDP source port */
    struct srdlab_address to;
    struct srdlab_bytes data;    /* valid until the next packet is received */
    struct srdlab_bytes headers; /* IP and UDP, if the medium sees them */
    enum ecn_codepoint ecn;
    uint8_t protocol; /* 0 for UDP; or another IP protocol, whose ports are 0 */
};

struct medium {
    int descriptor; /* readable when there may be a packet */
    struct layout layout;
    struct srdlab_address as_peer[MEDIUM_MAX_HOSTS]; /* how its IUTs know each host */
    struct srdlab_address own[MEDIUM_MAX_HOSTS];     /* how an IUT knows itself */
    uint64_t drops;                                  /* packets that it failed to pass on */
    GByteArray *readdressed; /* the latest packet received; only if the layout readdresses */

    /* Both work with real addresses. */
    bool (*receive)(struct medium *medium, struct medium_packet *packet);
    void (*send)(struct medium *medium, unsigned host, const struct srdlab_address *from,
                 uint16_t port, struct srdlab_bytes data, enum ecn_codepoint ecn);
    uint64_t (*count_drops)(struct medium *medium); /* `drops` plus the kernel's drops */
    void (*close)(struct medium *medium);
};

/* An address that belongs to no host is returned unchanged. */
struct srdlab_address medium_to_real(const struct medium *medium, struct srdlab_address address);
struct srdlab_address medium_to_logical(const struct medium *medium, struct srdlab_address address);

/* Both work with logical addresses. The first returns false if no packet is waiting. */
bool medium_receive(struct medium *medium, struct medium_packet *packet);
void medium_send(struct medium *medium, unsigned host, const struct srdlab_address *from,
                 uint16_t port, struct srdlab_bytes data, enum ecn_codepoint ecn);

/* Reads from a namespace's snmp file how many UDP datagrams found a socket's buffer full. */
uint64_t medium_socket_drops(const char *snmp);

#endif
