/* Names a packet in the message of a violation. */
#ifndef MONITOR_PACKET_NAME_H
#define MONITOR_PACKET_NAME_H

#include "host_state.h"

/* Like packet_name, with the PSN counted from its context's first if the host has that context. */
struct label host_name_sent(const struct host_state *host, const struct host_packet *sent);
struct label host_name_arrival(const struct host_state *host, const struct host_packet *arrival);

#define SENT(host, sent) (host_name_sent(host, sent).text)
#define ARRIVAL(host, arrival) (host_name_arrival(host, arrival).text)

#endif
