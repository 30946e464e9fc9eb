/* One end of a pair that measures a transport. Each transport is a program, which gives these
 * three functions; peer.c has the rest. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include "bench/sample/sample.h"

#include <netinet/in.h>

enum {
    PEER_MAX_SIZE = 8192,
    PEER_SOCKET_BUFFER = 4 << 20,
};

struct ends {
    struct sockaddr_in own;
    struct sockaddr_in other;
    bool is_server;
    bool is_stream; /* or else requests and replies */
    uint32_t size;  /* of every message */
    uint32_t mtu;
    uint32_t depth; /* the messages that it may have under way */
};

/* Of every message, in both directions. */
extern uint8_t peer_outgoing[PEER_MAX_SIZE];
extern uint8_t peer_incoming[PEER_MAX_SIZE];

/* A client's server is open already. */
void peer_open(const struct ends *ends);

/* False if there is no room for now. */
bool peer_send(void);

/* Makes progress, and gives the number of messages that have come. It may sleep for up to `wait`.
 */
uint64_t peer_work(uint64_t wait);

/* Ends the program with errno's cause unless it holds. */
void peer_insist(bool holds, const char *what);

/* It does not block, is bound to the own address, and has large buffers. */
int peer_socket(const struct ends *ends, int type);

#endif
