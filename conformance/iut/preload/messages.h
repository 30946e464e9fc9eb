/* What passes between the runner and the preload library, on a socket of sequenced packets. Both
 * come from one build.
 *
 * The program runs only between a GO and the IDLE that answers it. What it sent meanwhile comes
 * just before that IDLE. */
#ifndef PRELOAD_MESSAGES_H
#define PRELOAD_MESSAGES_H

#include <srdlab/iut.h>

/* Holds the socket's abstract name. Without it the library stands aside. */
#define PRELOAD_VARIABLE "SRDLAB_PRELOAD"

/* Holds the seed of the randomness before `configure`, in decimal. */
#define PRELOAD_SEED_VARIABLE "SRDLAB_PRELOAD_SEED"

enum preload_kind {
    PRELOAD_GO, /* it is `time`; if there is an address, a datagram from there arrives at `port` */
    PRELOAD_SENT,  /* a datagram for the address, from `port` */
    PRELOAD_IDLE,  /* it waits until `time`, which may be SRDLAB_NEVER */
    PRELOAD_UNFIT, /* the bytes say why it cannot run in virtual time */
};

enum {
    PRELOAD_MAX_DATAGRAM = 65535,
};

/* Any bytes follow it. */
struct preload_message {
    uint32_t kind;
    uint16_t port;
    bool has_request; /* one is about to come on its standard input */
    bool starts;      /* that is `configure`: time begins again, under this seed */
    uint64_t time;
    uint64_t seed;
    struct srdlab_address address;
};

#endif
