/* SipHash-2-4 (Aumasson and Bernstein, 2012): a keyed hash whose values cannot be foretold without
 * the key. */
#ifndef SRD_SUPPORT_SIPHASH_H
#define SRD_SUPPORT_SIPHASH_H

#include <stddef.h>
#include <stdint.h>

/* The message is those words, each in little-endian order. */
uint64_t srd_siphash(const uint64_t key[2], const uint64_t *words, size_t count);

#endif
