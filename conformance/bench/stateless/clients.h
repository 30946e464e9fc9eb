/* One responder of the reference, and any number of clients that WRITE to it. The clients are only
 * the few numbers from which their packets are built, so a million fit in memory. */
#ifndef BENCH_STATELESS_CLIENTS_H
#define BENCH_STATELESS_CLIENTS_H

#include <stdbool.h>
#include <stdint.h>

/* Each client has opened its context, and has written once. */
struct clients *clients_open(uint32_t count, bool is_stateless, uint64_t seed);
void clients_free(struct clients *clients);

/* Clients that are drawn at random send that many WRITEs. Returns the responder's own seconds. */
double clients_write(struct clients *clients, uint64_t messages);

/* What the responder's memory has grown by for each client. */
double clients_bytes_each(struct clients *clients);

/* All the responder's work for clients_write is in the function with this name. */
#define CLIENTS_MEASURED_FUNCTION "serve_measured_batch"

#endif
