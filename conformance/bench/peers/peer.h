/* One end of a pair of processes that measures a transport. Each transport is a program that
 * defines peer_open, peer_send and peer_work; peer.c has the rest. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include "bench/sample/sample.h"

#include <netinet/in.h>

enum {
    PEER_MAX_SIZE = 8192,
    PEER_SOCKET_BUFFER = 8 << 20, /* as libsrd's driver asks */
};

struct peer_config {
    struct sockaddr_in own;
    struct sockaddr_in other;
    bool is_server;
    bool is_stream; /* or else requests and replies */
    uint32_t size;  /* of every message */
    uint32_t mtu;
    uint32_t depth; /* the most messages in flight */
};

/* Every message is sent from the first buffer and received into the second. */
extern uint8_t peer_outgoing[PEER_MAX_SIZE];
extern uint8_t peer_incoming[PEER_MAX_SIZE];

/* A client may assume that its server is already listening. */
void peer_open(const struct peer_config *config);

/* Sends one message. Returns false if the transport has no room for it yet. */
bool peer_send(void);

/* Makes progress, and returns the number of messages that have come. It may sleep for up to `wait`.
 */
uint64_t peer_work(uint64_t wait);

/* Asks for PEER_SOCKET_BUFFER bytes each way. The kernel caps that. */
void peer_enlarge_buffers(int udp);

/* Returns a non-blocking socket that is bound to config->own. A UDP socket has large buffers. */
int peer_socket(const struct peer_config *config, int type);

#endif
