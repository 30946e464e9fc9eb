/* Checks what a host does with extensions (spec/extensions.md and spec/ecn.md). verdicts.c has the
 * checks of the ECN marks that a reply echoes. */
#ifndef MONITOR_EXTENSION_CHECKS_H
#define MONITOR_EXTENSION_CHECKS_H

#include "host_state.h"

/* Takes any well-formed packet. Without the host's calls, an extension counts as turned on once an
 * OPEN from it or to it has asked for that. */
void extensions_infer(struct host_state *host, const struct wire_packet *packet);

/* Checks a well-formed packet that the host sent against the extensions of its context. */
void extensions_check_sent(struct host_state *host, struct srdlab_bytes datagram,
                           const struct host_packet *sent);

/* Whether a datagram to or from that peer has a type or a verdict which an unknown extension
 * of its context may have defined. The monitor cannot follow the host from then on. A port of 0
 * stands for the packet's service port. `problem` is wire_decode's result. */
bool extensions_hide_packet(const struct host_state *host, struct srdlab_address peer,
                            struct srdlab_bytes datagram, const char *problem);

/* Those whose flags, fields and types the host may use in a packet of that type. */
uint64_t extensions_allowed_in(const struct host_state *host, enum wire_type type);

#endif
