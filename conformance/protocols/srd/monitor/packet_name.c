#include "packet_name.h"

#include "receiver.h"
#include "responder.h"
#include "sender.h"

static struct label name_in_role(const struct host_state *host, const struct host_packet *decoded,
                                 bool is_sender)
{
    const struct outbound_context *outbound = is_sender ? sender_find(host, decoded) : NULL;
    const struct inbound_context *inbound = is_sender ? NULL : receiver_find(host, decoded);

    if (outbound)
        return packet_name(&decoded->packet, outbound->grant.f[F_PSN]);
    return packet_name(&decoded->packet,
                       inbound ? inbound->grant.f[F_PSN] : responder_first_psn(host, decoded));
}

struct label host_name_sent(const struct host_state *host, const struct host_packet *sent)
{
    return name_in_role(host, sent, wire_is_data(sent->packet.type));
}

struct label host_name_arrival(const struct host_state *host, const struct host_packet *arrival)
{
    return name_in_role(host, arrival, !wire_is_data(arrival->packet.type));
}
