/* Keeps a connection's flight and timeline, from which the diagnosis tells what limited it. */
#ifndef ROCE_PROGRESS_H
#define ROCE_PROGRESS_H

#include "connection.h"

/* For the first transmission of each request. Returns the bytes that it puts in flight. */
uint32_t progress_send(struct roce_connection *connection, const struct roce_packet *request,
                       uint64_t psn);

/* For each response, once `acknowledged` and the accepted bytes include it. */
void progress_land(struct roce_connection *connection, uint64_t packets, uint64_t bytes,
                   uint64_t now);

void progress_time(struct roce_connection *connection, uint64_t round_trip, uint64_t now);

/* The requester goes back to where it was at `since`. */
void progress_set_back(struct roce_connection *connection, uint64_t since, bool is_loss);

#endif
