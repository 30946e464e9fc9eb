/* The replies that a receiver has yet to send.
 *
 * A reply is queued when its trigger (the packet that it answers) arrives, and is built when it
 * leaves. One for which there is no room is not sent, which to the sender is the same as a loss. */
#ifndef SRD_TRANSPORT_REPLY_H
#define SRD_TRANSPORT_REPLY_H

#include "transport/device_state.h"

struct srd_reply {
    struct srd_list link;  /* In one of the device's reply queues. */
    struct srd_address to; /* The trigger's source. */
    struct srd_packet
        packet; /* The reply's header so far. For a RESPONSE or a stateless reply, the trigger's. */
    srd_time trigger_arrived; /* The hold time in the reply counts from this. */
    bool echoes_ecn;          /* For a RESPONSE: whether its context has ECN echo. */

    /* The rest is for ACKs. */
    srd_time due;     /* When it has to leave. */
    uint64_t lowest;  /* The lowest PSN that it answers. */
    uint64_t highest; /* The highest. */
};

/* Returns a header that echoes what identifies the trigger's transmission (SRD-ACK-5). */
static inline struct srd_packet srd_reply_header(const struct srd_packet *trigger,
                                                 enum srd_type type)
{
    return (struct srd_packet){
        .type = type,
        .token = trigger->token,
        .nonce = trigger->nonce,
        .psn = trigger->psn,
        .path = trigger->path,
        .attempt = trigger->attempt,
    };
}

/* Returns a GRANT with the device's own terms. */
struct srd_packet srd_reply_grant_header(const struct srd_device *device,
                                         const struct srd_packet *open, uint64_t token,
                                         uint64_t first_psn, uint16_t extensions);

/* Adds a reply to one of the device's queues. Returns NULL if there is no room for it. */
struct srd_reply *srd_reply_enqueue(struct srd_device *device, struct srd_list *queue,
                                    const struct srd_address *to, const struct srd_packet *packet);

/* Frees a reply without sending it. */
void srd_reply_discard(struct srd_device *device, struct srd_reply *reply);

/* Encodes `packet`, whose body is in place, as that reply, and frees the reply. */
void srd_reply_send(struct srd_device *device, struct srd_reply *reply, struct srd_packet *packet,
                    struct srd_datagram *datagram);

/* These queue a reply of each type but ACK, for which there is ack.h. `extensions` are
 * those of the context. */
void srd_reply_grant(struct srd_device *device, const struct srd_address *to,
                     const struct srd_packet *open, uint64_t token, uint64_t first_psn,
                     uint16_t extensions);
void srd_reply_reset(struct srd_device *device, const struct srd_address *to,
                     const struct srd_packet *trigger);
void srd_reply_response(struct srd_device *device, const struct srd_address *to,
                        const struct srd_packet *read, uint16_t extensions);

/* These build the next GRANT or RESET, and the next RESPONSE. They return false if none waits. */
bool srd_reply_next_handshake(struct srd_device *device, struct srd_datagram *datagram);
bool srd_reply_next_response(struct srd_device *device, struct srd_datagram *datagram);

#endif
