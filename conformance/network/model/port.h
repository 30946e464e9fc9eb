/* An output port of a switch or a host: a drop-tail queue, a transmitter, and the wire behind it.
 */
#ifndef MODEL_PORT_H
#define MODEL_PORT_H

#include "common/ecn.h"
#include "common/prng.h"
#include "common/units.h"
#include "drop.h"

struct port_settings {
    uint64_t rate;  /* bits a second */
    uint64_t delay; /* of the wire */
    uint64_t queue; /* the most bytes that may wait, apart from the frame that is being sent */
    /* A frame that leaves more bytes than `ecn_min` waiting behind it may be marked, and one that
     * leaves more than `ecn_max` always is. Both are 0 for a port that does not mark. */
    uint64_t ecn_min;
    uint64_t ecn_max;
    double loss;
    bool is_down;
};

/* What ports and switches know of a packet. Its owner embeds it. */
struct port_frame {
    GList entry; /* in a port's queue or on its wire */
    uint64_t size;
    uint64_t flow_hash;
    struct prng prng;    /* if its state is not 0, it is used in place of the shared one */
    uint64_t arrives_at; /* at the queue that it is in, or at the end of the wire that it is on */
    unsigned from;       /* these two are hosts */
    unsigned to;
    enum ecn_codepoint ecn;
};

/* All zeros but the settings is an idle port. */
struct port {
    struct port_settings settings;
    GQueue waiting;
    GQueue on_the_wire;
    uint64_t waiting_bytes;
    uint64_t free_at;      /* when the transmitter ends its last frame */
    uint64_t remainder;    /* what rounding took from that, in nanoseconds times the rate */
    uint64_t last_arrival; /* a wire keeps frames in order, even when its delay shrinks */
};

/* The frames that wait will be sent by the new settings. */
void port_configure(struct port *port, const struct port_settings *settings);

/* Adds the frame to the queue. Or returns false, and why it is to be dropped. */
bool port_enqueue(struct port *port, struct port_frame *frame, uint64_t now, struct prng *prng,
                  enum drop_cause *cause);

/* Moves the first waiting frame to the wire, and returns whether it changed its ECN field to CE.
 * Call it once `free_at` has come. */
bool port_transmit(struct port *port, struct prng *prng);

/* The time at which the next frame reaches the end of the wire, or NEVER. */
uint64_t port_next_arrival(const struct port *port);

/* Takes the oldest frame out of the port: off the wire, or else from the queue. NULL if it is
 * empty. */
struct port_frame *port_take(struct port *port);

#endif
