#include "extension_checks.h"

#include "common/text.h"
#include "packet_name.h"
#include "receiver.h"
#include "sender.h"

static bool is_answer(enum wire_type type)
{
    return type == WIRE_ACK || type == WIRE_RESPONSE;
}

void extensions_infer(struct host_state *host, const struct wire_packet *packet)
{
    if (packet->type == WIRE_OPEN && !(host->checker.visibility & VISIBLE_CALLS))
        host->extensions |= wire_extensions(packet);
}

uint64_t extensions_allowed_in(const struct host_state *host, enum wire_type type)
{
    return wire_is_reply(type) ? host->extensions : host_sender_extensions(host);
}

/* Returns false unless it is a data packet or an answer, in a context that the monitor knows. */
static bool find_negotiated(const struct host_state *host, const struct host_packet *sent,
                            uint64_t *extensions)
{
    enum wire_type type = sent->packet.type;
    const struct outbound_context *outbound = wire_is_data(type) ? sender_find(host, sent) : NULL;
    const struct inbound_context *inbound = is_answer(type) ? receiver_find(host, sent) : NULL;

    if (outbound)
        *extensions = outbound->extensions;
    if (inbound)
        *extensions = wire_extensions(&inbound->grant);
    return outbound || inbound;
}

static void check_codepoint(struct host_state *host, const struct host_packet *sent, bool has_ecn)
{
    if (has_ecn)
        CHECK(&host->checker, "SRD-ECN-1", sent->ecn == ECN_ECT0,
              "sent %s as %s in a context with ECN echo", SENT(host, sent),
              ecn_rfc_name(sent->ecn));
    else if (host->extensions & EXTENSION_ECN) /* Only a call shows that it is turned on. */
        CHECK_NEEDING(VISIBLE_ALL, &host->checker, "SRD-ECN-2", sent->ecn == ECN_NOT_ECT,
                      "sent %s as %s, though nothing would echo a mark on it", SENT(host, sent),
                      ecn_rfc_name(sent->ecn));
}

void extensions_check_sent(struct host_state *host, struct srdlab_bytes datagram,
                           const struct host_packet *sent)
{
    const struct wire_packet *packet = &sent->packet;
    uint64_t allowed = extensions_allowed_in(host, packet->type);
    uint64_t negotiated = 0;

    if (allowed == 0)
        return;
    if (!wire_is_data(packet->type) && !is_answer(packet->type)) {
        check_codepoint(host, sent, false);
        return;
    }
    if (!find_negotiated(host, sent, &negotiated))
        return;
    /* What none of its extensions explains is left to SRD-PKT-2. */
    if (wire_keeps_to(datagram, packet, allowed))
        CHECK(&host->checker, "SRD-EXT-9", wire_keeps_to(datagram, packet, negotiated),
              "sent %s that has a flag or field of an extension which its context does not have",
              SENT(host, sent));
    check_codepoint(host, sent, negotiated & EXTENSION_ECN);
    if (packet->type == WIRE_ACK)
        packet_check_ce_count_is_there(&host->checker, packet, negotiated);
}

bool extensions_hide_packet(const struct host_state *host, struct srdlab_address peer,
                            struct srdlab_bytes datagram, const char *problem)
{
    struct host_packet decoded = {.peer = peer};
    const uint64_t *f = decoded.packet.f;

    if (!extensions_have_unknown(host->extensions) || (problem && !text_is(problem, "type")))
        return false;
    if (problem)
        wire_peek_common(datagram, &decoded.packet);
    else if (wire_decode(datagram, &decoded.packet) || wire_verdict_is_known(f[F_VERDICT]))
        return false;
    if (peer.port == 0)
        decoded.peer.port = (uint16_t)f[F_SERVICE_PORT];
    const struct outbound_context *outbound = sender_find(host, &decoded);
    const struct inbound_context *inbound = receiver_find(host, &decoded);

    return (outbound && extensions_have_unknown(outbound->extensions)) ||
           (inbound && extensions_have_unknown(wire_extensions(&inbound->grant)));
}
