/* srdlab's adapter protocol: one JSON request on each line of the standard input, and one reply on
 * each line of the standard output. */
#ifndef ADAPTER_H
#define ADAPTER_H

#include <stdbool.h>

/* Reads one request and replies to it. Returns false at the end of the input. srdlab waits for the
 * reply, so no second request can be left in stdio's buffer. */
bool adapter_serve(void);

/* The stack's descriptor and its timeout in microseconds. Both are -1 while it is not running. */
int adapter_descriptor(void);
long long adapter_timeout(void);

#endif
