/* The address of a device: an IP address and a service port. */
#ifndef ADDRESS_H
#define ADDRESS_H

#include <glib.h>
#include <srdlab/iut.h>

/* These two suit a GHashTable. */
guint address_hash(const void *key);
gboolean address_equal(const void *left, const void *right);

/* The longest packet to that address that needs no IP fragments (SRD-PKT-4). */
size_t address_packet_limit(const struct srdlab_address *address, uint64_t mtu);

#endif
