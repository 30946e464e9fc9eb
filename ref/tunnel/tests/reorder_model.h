/* Holds the reorder buffer to a trivial model of SRD-TUN-10 to SRD-TUN-12. */
#ifndef TUNNEL_TESTS_REORDER_MODEL_H
#define TUNNEL_TESTS_REORDER_MODEL_H

#include <stddef.h>
#include <stdint.h>

/* Reads any bytes as table sizes, arrivals and pauses. Returns NULL, or how the two differ. */
const char *reorder_model_compare(const uint8_t *script, size_t size);

#endif
